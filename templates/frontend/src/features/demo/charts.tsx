import type { ReactNode } from "react";
import { z } from "zod";
import { defineTool, type ToolProps } from "../../tools/tool";

const COLOURS = 8;
const amount = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 12 });
const shortAmount = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const percent = new Intl.NumberFormat(undefined, { style: "percent" });

function chartSchema(value: z.ZodNumber): z.ZodType<Chart> {
  return z.object({
    title: z.string().describe("A short heading"),
    description: z.string().optional().describe("One line on what the chart shows"),
    data: z.array(z.object({ label: z.string(), value: value.finite() })).max(200),
  });
}

type Chart = { title: string; description?: string; data: { label: string; value: number }[] };

const sum = (rows: Chart["data"]): number => rows.reduce((total, { value }) => total + value, 0);

/** More series than the theme has colours are spread round the colour wheel, light and dark in turn. */
function colour(index: number, count = COLOURS): string {
  if (count <= COLOURS) return `var(--series-${index})`;
  return `oklch(${index % 2 ? 0.78 : 0.6} 0.13 ${275 + (360 * index) / count})`;
}

function Figure({ chart, children }: { chart: Chart; children: ReactNode }): ReactNode {
  return (
    <figure className="card tool-card" aria-label={chart.title}>
      <figcaption>
        <h3>{chart.title}</h3>
        <p className="muted">{chart.description}</p>
      </figcaption>
      {chart.data.length > 0 ? children : <p className="muted">There is no data to show.</p>}
    </figure>
  );
}

function Pie({ args }: ToolProps<Chart>): ReactNode {
  const total = sum(args.data);
  const share = (value: number): number => (total > 0 ? value / total : 0);
  return (
    <Figure chart={args}>
      <div className="pie">
        <svg viewBox="-50 -50 100 100" aria-hidden>
          {args.data.map(({ label, value }, index) => (
            <circle
              key={index}
              r={40}
              pathLength={100}
              stroke={colour(index, args.data.length)}
              strokeDasharray={`${Math.max(100 * share(value) - 0.6, 0)} 100`}
              transform={`rotate(${360 * share(sum(args.data.slice(0, index))) - 90})`}
            >
              <title>{label}</title>
            </circle>
          ))}
          <text y={2}>{shortAmount.format(total)}</text>
          <text y={13} className="caption">
            total
          </text>
        </svg>
        <table>
          <tbody>
            {args.data.map(({ label, value }, index) => (
              <tr key={index}>
                <th scope="row">
                  <span className="swatch" style={{ background: colour(index, args.data.length) }} />
                  {label}
                </th>
                <td>{amount.format(value)}</td>
                <td className="muted">{percent.format(share(value))}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Figure>
  );
}

function Bars({ args }: ToolProps<Chart>): ReactNode {
  const values = args.data.map(({ value }) => value);
  const lowest = Math.min(0, ...values);
  const range = Math.max(0, ...values) - lowest || 1;
  const length = (value: number): string => `${(100 * value) / range}%`;
  return (
    <Figure chart={args}>
      <table className="bars">
        <tbody>
          {args.data.map(({ label, value }, index) => (
            <tr key={index}>
              <th scope="row">{label}</th>
              <td className="track" aria-hidden>
                <div
                  style={{
                    marginLeft: length(Math.min(value, 0) - lowest),
                    width: length(Math.abs(value)),
                    background: colour(value < 0 ? 3 : 0),
                  }}
                />
              </td>
              <td>{amount.format(value)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Figure>
  );
}

export const pieChart = defineTool({
  name: "pieChart",
  description: "Show the user a pie chart. Use it for the parts of a whole.",
  parameters: chartSchema(z.number().nonnegative()),
  Component: Pie,
});

export const barChart = defineTool({
  name: "barChart",
  description: "Show the user a bar chart. Use it to compare amounts, which may be negative.",
  parameters: chartSchema(z.number()),
  Component: Bars,
});
