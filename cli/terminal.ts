/** Users' text, made safe for a terminal: control characters other than new lines and tabs are shown, not obeyed. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** JSON leaves DEL and the C1 controls as they are, and some terminals obey those. Escaped, they mean the same. */
export function printableJson(json: string): string {
  return json.replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}
