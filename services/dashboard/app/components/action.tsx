import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../core/errors.js";
import { allows, type Role } from "../../../../core/roles.js";
import { queries } from "../live.js";
import { useSettings } from "../settings.js";
import { announce } from "./notices.js";

interface Props {
  label: string;
  /** Default: submit. The gateway decides; this only spares a refusal. */
  needs?: Role;
  /** A question to ask first. */
  confirm?: string;
  primary?: boolean;
  /** Resolves to what to tell the user. */
  run(this: void): Promise<string>;
}

/** A button that changes something in the fleet. */
export function Action({ label, needs = "submit", confirm, primary, run }: Props) {
  const allowed = allows(useSettings().role, needs);
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const act = () => {
    dialog.current?.close();
    setBusy(true);
    void run()
      .then(announce, (error: unknown) => announce(messageOf(error), "failed"))
      .then(() => {
        setBusy(false);
        return queries.invalidateQueries();
      });
  };
  return (
    <>
      <button
        type="button"
        class={primary ? "primary" : undefined}
        disabled={!allowed || busy}
        title={allowed ? undefined : `This needs the role ${needs}.`}
        onClick={() => (confirm ? dialog.current?.showModal() : act())}
      >
        {label}
      </button>
      {confirm && (
        <dialog ref={dialog} aria-label={label}>
          <p>{confirm}</p>
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Go back
            </button>
            <button type="button" class="primary" onClick={act}>
              {label}
            </button>
          </div>
        </dialog>
      )}
    </>
  );
}
