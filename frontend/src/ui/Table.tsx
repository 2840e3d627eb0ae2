import type { ReactNode } from "react";

export interface Column<T> {
  title: string;
  cell(row: T): ReactNode;
  /** `main` takes the spare width, `extra` is left out on a narrow screen, and `end` is aligned right. */
  is?: "main" | "extra" | "end" | "extra end";
}

export function Table<T>({ rows, columns }: { rows: T[]; columns: Column<T>[] }) {
  return (
    <div className="panel">
      <table className="table">
        <thead>
          <tr>
            {columns.map(({ title, is }) => (
              <th key={title} scope="col" className={is}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map(({ title, is, cell }) => (
                <td key={title} className={is}>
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
