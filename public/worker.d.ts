// What tools/site makes of app/web/worker, as far as worker-start.js uses it.

export default function load(): Promise<unknown>;

export function run(job: unknown): Promise<void>;
