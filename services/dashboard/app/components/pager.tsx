import { changeParams } from "../route.js";

export function Pager({ current, next }: { current: string | undefined; next: string | undefined }) {
  if (!current && !next) return null;
  return (
    <div class="pager">
      <button type="button" disabled={!current} onClick={() => changeParams({})}>
        First page
      </button>
      <button type="button" disabled={!next} onClick={() => changeParams({ page: next })}>
        Next page
      </button>
    </div>
  );
}
