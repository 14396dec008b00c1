export function Meter({ used, total, label }: { used: number; total: number; label: string }) {
  return (
    <span class="meter">
      <span class="bar" aria-hidden="true">
        <i class="running" style={{ width: `${total > 0 ? Math.min(100, (100 * used) / total) : 0}%` }} />
      </span>
      {label}
    </span>
  );
}
