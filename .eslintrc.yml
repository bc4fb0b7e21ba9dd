root: true
extends: eslint:recommended
env: { es6: true }
parserOptions: { ecmaVersion: 2020 }
overrides:
  - files: decode/export/page/*.js
    env: { browser: true }
    rules:
      # These files share one scope. tsc sees them together, and finds what is undefined.
      no-undef: off
      no-unused-vars: [error, { vars: local }]
      eqeqeq: error
      no-var: error
      prefer-const: error
      no-eval: error
      no-implied-eval: error
      max-len: [error, { code: 120, tabWidth: 4 }]
      indent: [error, tab, { flatTernaryExpressions: true }]
      quotes: [error, double]
      semi: error
      # A trace's text must never be parsed as markup.
      no-restricted-properties:
        [error, { property: innerHTML }, { property: outerHTML }, { property: insertAdjacentHTML }]
  - files: tests/**/*.js
    env: { node: true }
    globals: { BigInt: readonly, globalThis: readonly }
