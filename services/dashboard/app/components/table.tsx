import type { ComponentChildren } from "preact";

export interface Column<Row> {
  title: string;
  cell(this: void, row: Row): ComponentChildren;
  /** "number" aligns right; "wide" takes the spare width and is cut to one line; "prose" takes it and wraps. */
  kind?: "number" | "wide" | "prose";
}

interface Props<Row> {
  rows: readonly Row[] | undefined;
  columns: Column<Row>[];
  /** Keeps focus and open dialogs on their row while the table changes. */
  keyOf(this: void, row: Row): string | number | undefined;
  empty?: ComponentChildren;
}

export function Table<Row>({ rows = [], columns, keyOf, empty }: Props<Row>) {
  if (rows.length === 0) return <>{empty}</>;
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
