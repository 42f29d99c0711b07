// What tools/site makes of app/web/strain.rs, as far as worker-start.js uses it.

export { default, run } from "./worker.js";
