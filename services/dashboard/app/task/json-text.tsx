const MAX_SHOWN = 20_000;
const ONE_LINE = 80;

export function JsonText({ json }: { json: string }) {
  const text = json.length <= ONE_LINE || json.length > MAX_SHOWN ? json : indented(json);
  return <pre class="value">{text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text}</pre>;
}

/** Only where parsing loses nothing: a number of 20 digits must be shown as it was written. */
function indented(json: string): string {
  try {
    const value: unknown = JSON.parse(json);
    return JSON.stringify(value) === json ? JSON.stringify(value, null, 2) : json;
  } catch {
    return json;
  }
}
