// <chirpless-search>: shows its child content and a Start button, and fetches the demo itself only once that is pressed.

/** @import { Progress, SearchResult, Template } from "./chirpless.js" */

/**
 * The `detail` of each event that the element sends. They bubble, also out of shadow roots.
 * @typedef {{
 *   "chirpless-progress": CustomEvent<Progress>,
 *   "chirpless-result": CustomEvent<SearchResult & { injection?: Template, found?: boolean, size?: number }>,
 *   "chirpless-error": CustomEvent<{ message: string }>,
 * }} ChirplessEventMap
 */

const SETTINGS = ["preset", "seed", "strength", "frequency", "alpha", "delta", "size", "seconds", "args", "data", "device", "controls", "steps"];
const THEMES = ["light", "dark", "auto"];
const SHEETS = ["page.css", "results.css"];
// Books and slide shows turn the page on these, and cannot see that a slider has the focus.
const SLIDER_KEYS = /^(Arrow|Page|Home$|End$)/;

const STYLE = `
  :host { display: block; margin-block: 1em; color-scheme: inherit; }
  :host([hidden]), [hidden] { display: none !important; }
  slot { display: block; }
  .bar, .stage { all: initial; display: block; color-scheme: inherit; }
  :host([theme="light"]) :is(.bar, .stage) { color-scheme: light; }
  :host([theme="dark"]) :is(.bar, .stage) { color-scheme: dark; }
  :host([theme="auto"]) :is(.bar, .stage) { color-scheme: light dark; }
  .bar {
    display: flex; flex-wrap: wrap; align-items: center; gap: 8px 16px; margin-top: 8px; padding: 12px 16px;
    border: 1px solid light-dark(#dce3e4, #2a373c); border-radius: 12px;
    background: light-dark(#fff, #151d20); color: light-dark(#51636a, #9db0b6); font: 14px/1.4 system-ui, sans-serif;
  }
  .bar button {
    min-height: 44px; padding: 0 24px; border: 1px solid transparent; border-radius: 7px; cursor: pointer;
    background: light-dark(#0b6e75, #56cfd2); color: light-dark(#fff, #06282b); font: 600 16px system-ui, sans-serif;
  }
  .bar button:hover { filter: brightness(1.12); }
  .bar button:focus-visible { outline: 2px solid light-dark(#0b6e75, #56cfd2); outline-offset: 2px; }
  .bar span { flex: 1 1 200px; overflow-wrap: anywhere; white-space: pre-line; }
  .failed span { color: light-dark(#b3261e, #ff948a); }
  .live > .bar, :not(.live) > .stage { display: none; }
  @media screen { .live > slot { display: none; } }
  @media print { .bar, .described > .stage { display: none; } }
`;

/** @type {Promise<typeof import("./page.js")> | undefined} */
let application;

/** All elements of a page share one instance. */
function loadApplication() {
  application ??= import("./page.js")
    .then(async (module) => (await module.default(), module))
    .catch((cause) => {
      application = undefined;
      throw new Error(`its program did not load from ${new URL(".", import.meta.url)} (${cause.message})`, { cause });
    });
  return application;
}

/**
 * @param {Element} parent
 * @param {string} name
 */
function loadSheet(parent, name) {
  const link = make("link", { rel: "stylesheet", href: new URL(name, import.meta.url).href });
  return new Promise((resolve, reject) => {
    link.onload = resolve;
    link.onerror = () => reject(new Error(`${link.href} did not load`));
    parent.append(link);
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 */
function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** Why no demo can run in this browser, if none can. */
function obstacle() {
  if (typeof WebAssembly !== "object") return "this browser has no WebAssembly, or has it turned off";
  if (typeof Worker !== "function") return "this browser has no Web Workers";
}

// Workers and servers have no DOM, and import chirpless.js all the same.
const Base = /** @type {typeof HTMLElement} */ (globalThis.HTMLElement ?? Object);

/** A live search in any page. docs/web.md lists its attributes. */
export class ChirplessSearch extends Base {
  /** A change of one of these ends a running demo. */
  static observedAttributes = SETTINGS;

  #frame = make("div");
  #bar = make("div", { className: "bar" });
  #button = make("button", { type: "button" });
  #status = make("span", { role: "status" });
  #stage = make("div", { className: "stage", tabIndex: -1, role: "group", ariaLabel: "Continuous-wave search" });
  /** @type {AbortController | undefined} Ends the demo that is loading or shown. */
  #session;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    // Unlike a <style>, this passes a Content Security Policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
    this.#bar.append(this.#button, this.#status);
    this.#frame.append(make("slot"), this.#bar, this.#stage);
    root.append(this.#frame);
    this.#button.addEventListener("click", () => this.start());
    this.#stage.addEventListener("keydown", (event) => SLIDER_KEYS.test(event.key) && event.stopPropagation());
    this.reset();
  }

  attributeChangedCallback() {
    this.reset();
  }

  disconnectedCallback() {
    this.reset();
  }

  /** Does what the Start button does. Events report the outcome. */
  start() {
    if (this.#session) return;
    const session = (this.#session = new AbortController());
    this.#show("", "Start", "Loading the demo…");
    this.#run(session.signal).catch((error) => session.signal.aborted || this.#fail(error.message));
  }

  /** Ends the demo, and shows the child content and Start again. */
  reset() {
    this.#session?.abort();
    this.#session = undefined;
    this.#stage.replaceChildren();
    const reason = obstacle();
    this.#button.hidden = Boolean(reason);
    if (reason) this.#show("failed", "", `This demo cannot run: ${reason}.`);
    else this.#show("", "Start", "Runs this search on your device. Nothing is uploaded.");
  }

  /** @param {AbortSignal} signal */
  async #run(signal) {
    const reason = obstacle();
    if (reason) throw new Error(reason);
    const theme = this.getAttribute("theme");
    if (theme && !THEMES.includes(theme)) throw new Error(`theme takes light, dark or auto, not '${theme}'`);
    const [{ mount }] = await Promise.all([loadApplication(), ...SHEETS.map((name) => loadSheet(this.#stage, name))]);
    signal.throwIfAborted();
    const given = SETTINGS.filter((name) => this.hasAttribute(name));
    const settings = new URLSearchParams(given.map((name) => [name, this.getAttribute(name) ?? ""]));
    // The demo is still on the stack when it reports, and a listener may well end it.
    const report = (/** @type {string} */ kind, /** @type {any} */ detail) =>
      queueMicrotask(() => signal.aborted || (kind === "error" ? this.#fail(detail.message) : this.#send(kind, detail)));
    const demo = await mount(this.#stage, settings.toString(), report, signal);
    if (signal.aborted) return demo.free();
    signal.addEventListener("abort", () => demo.free());
    const isDescribed = this.childElementCount > 0 || this.textContent?.trim();
    this.#keepingFocus(this.#stage, () => this.#show(isDescribed ? "live described" : "live", "Start", ""));
  }

  /** @param {string} message */
  #fail(message) {
    this.#keepingFocus(this.#button, () => {
      this.reset();
      this.#show("failed", "Try again", `This demo cannot run: ${message}`);
    });
    this.#send("error", { message });
  }

  /**
   * @param {HTMLElement} successor Takes the focus if the change hides what has it.
   * @param {() => void} change
   */
  #keepingFocus(successor, change) {
    const hadFocus = this.shadowRoot?.activeElement;
    change();
    if (hadFocus) successor.focus({ preventScroll: true });
  }

  /**
   * @param {string} state
   * @param {string} action
   * @param {string} status
   */
  #show(state, action, status) {
    this.#frame.className = state;
    this.#button.textContent = action;
    this.#status.textContent = status;
  }

  /**
   * @param {string} kind
   * @param {unknown} detail
   */
  #send(kind, detail) {
    this.dispatchEvent(new CustomEvent(`chirpless-${kind}`, { detail, bubbles: true, composed: true }));
  }
}

// A page may load two copies, of which the first counts.
if (globalThis.customElements && !customElements.get("chirpless-search")) {
  customElements.define("chirpless-search", ChirplessSearch);
}
