import { useLayoutEffect, useState } from "preact/hooks";

interface Notice {
  text: string;
  tone: "done" | "failed";
}

const SHOWN_MS = 8000;

let show: ((notice: Notice) => void) | undefined;

/** Tells the outcome of an action. A failure stays until it is dismissed. */
export function announce(text: string, tone: Notice["tone"] = "done"): void {
  show?.({ text, tone });
}

export function Notices() {
  const [notice, setNotice] = useState<Notice | undefined>(undefined);
  show = setNotice;
  useLayoutEffect(() => {
    const timer = notice?.tone === "done" ? setTimeout(() => setNotice(undefined), SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="notices" role="status">
      {notice && (
        <p class={`banner ${notice.tone}`}>
          {notice.text}
          <button type="button" onClick={() => setNotice(undefined)}>
            Dismiss
          </button>
        </p>
      )}
    </div>
  );
}
