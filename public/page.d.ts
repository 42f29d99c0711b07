// What tools/site makes of app/web/page, as far as element.js uses it.

export default function load(): Promise<unknown>;

export function mount(
  parent: HTMLElement,
  settings: string,
  report: (kind: string, detail: unknown) => void,
  signal: AbortSignal,
): Promise<{ free(): void }>;
