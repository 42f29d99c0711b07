// What openModule leaves in the blank page.

declare var chirpless: typeof import("../../public/chirpless.js");
declare var inputs: Record<string, File>;
