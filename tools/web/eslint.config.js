const {configs} = require('@eslint/js');

module.exports = [
  configs.recommended,
  {
    languageOptions: {ecmaVersion: 2020, sourceType: 'script'},
    rules: {
      'eqeqeq': 'error',
      'max-len': ['error', 100],
      // Captured text must never be parsed as markup.
      'no-restricted-properties': [
        'error', {property: 'innerHTML'}, {property: 'outerHTML'}, {property: 'insertAdjacentHTML'},
      ],
      // The scripts share one scope, and tsc checks their names together.
      'no-undef': 'off',
      'no-var': 'error',
      'prefer-const': 'error',
      'semi': 'error',
    },
  },
];
