import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const LAYERS = 'activities bench bin client policy sandbox settings test worker workflows'.split(' ');

/** Lets a layer import `allowed` paths of other layers, the types of `typesOf`, and nothing else of ours. */
function layer(name, { allowed = [], typesOf = [], pure = false }) {
  const patterns = LAYERS.filter((other) => other !== name && !allowed.includes(other)).map((other) => {
    const parts = allowed.filter((path) => path.startsWith(`${other}/`));
    return {
      regex: `^(\\.\\./)+${parts.map((path) => `(?!${path})`).join('')}${other}/`,
      allowTypeImports: typesOf.includes(other),
      message: `Imports run one way: see docs/architecture.md for what ${name}/ may use.`,
    };
  });
  if (pure) {
    patterns.push({
      regex: '^(node:|@kubernetes/)',
      allowTypeImports: true,
      message: `${name}/ does no I/O.`,
    });
  }
  return {
    files: [`${name}/**/*.ts`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

export default tseslint.config(
  { ignores: ['dist'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  layer('policy', { typesOf: ['settings'], pure: true }),
  layer('settings', { allowed: ['policy'] }),
  layer('workflows', { allowed: ['policy'], typesOf: ['activities'], pure: true }),
  layer('activities', { allowed: ['policy', 'workflows/contract'], typesOf: ['settings'] }),
  layer('client', { allowed: ['policy', 'settings', 'workflows/contract'] }),
  layer('worker', { allowed: ['activities', 'client', 'policy', 'settings', 'workflows/contract'] }),
  layer('bin', { allowed: ['client', 'worker'] }),
  layer('sandbox', { allowed: ['client', 'worker/programs'] }),
);
