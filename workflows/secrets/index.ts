// How other folders keep secrets out of what they store and log.

export { forgetOldTokens, hideSecret, rememberSecret } from './known-secrets.ts';
export { redact, redactField, redactValue, safeText } from './redact.ts';
export { hasPassword } from './secret-forms.ts';
