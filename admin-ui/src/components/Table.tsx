import type { Key, ReactNode } from "react";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Cells keep to one line, except `prose` and `data`, which wrap. */
  kind?: "number" | "prose" | "data" | "actions";
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  rowKey: (row: Row, index: number) => Key;
  columns: Column<Row>[];
  empty?: ReactNode;
}

export function Table<Row>({ label, rows, rowKey, columns, empty }: TableProps<Row>) {
  if (rows.length === 0) return empty;
  return (
    <div className="table" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" className={kind}>
                {kind === "actions" ? <span className="unseen">{title}</span> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={rowKey(row, index)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} className={kind} data-title={title}>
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
