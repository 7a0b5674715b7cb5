import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
    { files: ["viewer/**"], languageOptions: { globals: globals.browser } },
    // Tests run under Node, and hand functions to a browser.
    {
        ignores: ["viewer/**"],
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
    },
];
