// What tools/site makes of app/web/index.rs, as far as element.js and worker-start.js use it.

export { control, run } from "./worker.js";

export default function load(options?: { module_or_path: WebAssembly.Module }): Promise<unknown>;

export function mount(
  parent: HTMLElement,
  settings: string,
  report: (kind: string, detail: unknown) => void,
  signal: AbortSignal,
): Promise<{ free(): void }>;
