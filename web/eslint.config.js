import js from "@eslint/js";
import typescript from "typescript-eslint";

const markup = "/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/";

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  {
    rules: {
      "max-len": ["error", { code: 110, ignoreStrings: true }],
      "no-restricted-syntax": [
        "error",
        { selector: `:matches(Identifier, JSXIdentifier)[name=${markup}]`, message: "Text stays text." },
      ],
    },
  },
];
