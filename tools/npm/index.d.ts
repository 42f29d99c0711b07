// What JSDoc cannot say: that the DOM now knows the element and its events.

import type { ChirplessEventMap, ChirplessSearch } from "./element.js";

export * from "./chirpless.js";
export type { ChirplessEventMap };

declare global {
  interface HTMLElementTagNameMap {
    "chirpless-search": ChirplessSearch;
  }
  interface GlobalEventHandlersEventMap extends ChirplessEventMap {}
}
