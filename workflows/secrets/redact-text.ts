import { findThroughEscapes } from './escapes.ts';
import { findKnownSecrets } from './known-secrets.ts';
import { findSecretForms, type TextKind } from './secret-forms.ts';

/** What is shown in place of a secret. */
export const HIDDEN = '***';

/** All secrets are found before any is replaced, or hiding one could leave the rest of another that overlaps it. */
export function redactText(text: string, kind: TextKind): string {
  const spans = findThroughEscapes(text, (layer) =>
    findKnownSecrets(layer, kind).concat(findSecretForms(layer, kind)),
  );
  if (spans.length === 0) return text;
  let shown = '';
  let copiedTo = 0;
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= copiedTo) shown += text.slice(copiedTo, start) + HIDDEN;
    copiedTo = Math.max(copiedTo, end);
  }
  return shown + text.slice(copiedTo);
}
