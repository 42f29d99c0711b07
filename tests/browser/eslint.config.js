import js from "@eslint/js";
import globals from "globals";

// Paths are relative to the repository's root, where tools/test runs eslint.
export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, chirpless: "readonly", inputs: "readonly" } } },
];
