// What tools/site makes of app/web/workbench.rs, as far as shell.js uses it.

export default function load(): Promise<unknown>;

export function mount(tell: (device: string, badge: string) => void): (device: string, isDemoBusy: boolean) => void;
