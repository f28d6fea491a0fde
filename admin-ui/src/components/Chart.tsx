import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import { bytes, NONE, timeOfDay } from "../lib/format";
import { useTheme } from "../lib/theme";

const HEIGHT = 130;
const BINARY_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);
const GRID = { stroke: "#8884", width: 1 };

interface ChartProps {
  title: string;
  /** Unix seconds. */
  times: number[];
  values: (number | null)[];
  /** Must keep its identity between renders. */
  format: (value: number) => string;
  /** The top of the scale while every value is below it. */
  leastTop: number;
}

export function Chart({ title, times, values, format, leastTop }: ChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const theme = useTheme();

  useEffect(() => {
    const element = frame.current!;
    const { color, caretColor: line, fontFamily } = getComputedStyle(element);
    const axis = { stroke: color, font: `11px ${fontFamily}`, ticks: { show: false } };
    const incrs = format === bytes ? BINARY_STEPS : undefined;
    const options: uPlot.Options = {
      width: element.clientWidth,
      height: HEIGHT,
      padding: [8, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false } },
      scales: { y: { range: (_, __, most) => [0, most > leastTop ? most * 1.15 : leastTop] } },
      series: [{}, { stroke: line, fill: "#4f86f722", width: 1.5, points: { show: false } }],
      axes: [
        { ...axis, size: 24, space: 70, grid: { show: false }, values: (_, at) => at.map((s) => timeOfDay(s * 1000)) },
        { ...axis, size: 62, space: 28, grid: GRID, ...(incrs && { incrs }), values: (_, ticks) => ticks.map(format) },
      ],
      hooks: { setCursor: [(self) => setPointed(self.cursor.idx ?? null)] },
    };
    const chart = new uPlot(options, [[], []], element);
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    plot.current = chart;
    return () => {
      resizing.disconnect();
      chart.destroy();
    };
  }, [format, leastTop, theme]);

  useEffect(() => plot.current?.setData([times, values]), [times, values, format, leastTop, theme]);

  const index = pointed ?? values.length - 1;
  const value = values[index] ?? null;
  const highest = format(Math.max(0, ...values.map((each) => each ?? 0)));
  return (
    <figure className="card chart">
      <figcaption>
        <span className="muted">
          {title}
          {pointed !== null && ` at ${timeOfDay((times[index] ?? 0) * 1000)}`}
        </span>
        <strong>{value === null ? NONE : format(value)}</strong>
      </figcaption>
      <div ref={frame} className="plot" role="img" aria-label={`${title} over time, at most ${highest}`} />
    </figure>
  );
}
