import { useMemo } from "react";
import { useFigures } from "../../api/queries";
import type { Sample, Samples } from "../../api/types";
import { Chart } from "../../components/Chart";
import { Card, Empty } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { bytes, compact, duration, percent } from "../../lib/format";

const SERIES: { title: string; field: keyof Sample; format: (value: number) => string; leastTop: number }[] = [
  { title: "Operations per second", field: "ops_per_second", format: compact, leastTop: 10 },
  { title: "Latency", field: "latency_ms", format: duration, leastTop: 1 },
  { title: "Memory", field: "used_memory", format: bytes, leastTop: 1000 },
  { title: "Hit rate", field: "hit_rate", format: percent, leastTop: 1 },
  { title: "Evictions per second", field: "evictions_per_second", format: compact, leastTop: 10 },
  { title: "Replication lag", field: "lag_bytes", format: bytes, leastTop: 100 },
];

/** `of` is the path of a group or a node. */
export function Charts({ of }: { of: string }) {
  return <Loaded query={useFigures<Samples>(`${of}/samples`)}>{(samples) => <ChartGrid {...samples} />}</Loaded>;
}

function ChartGrid({ samples, interval_ms }: Samples) {
  const charts = useMemo(() => {
    // An empty point breaks the line where the node did not answer.
    const points = samples.flatMap((sample, index): Partial<Sample>[] => {
      const silence = sample.at - (samples[index - 1] ?? sample).at;
      return silence > 3 * interval_ms ? [{ at: sample.at - interval_ms }, sample] : [sample];
    });
    const times = points.map((point) => point.at! / 1000);
    return SERIES.map(({ field, ...chart }) => ({ ...chart, times, values: points.map((p) => p[field] ?? null) }));
  }, [samples, interval_ms]);

  if (samples.length < 2) {
    return (
      <Card>
        <Empty title="No charts yet">The first samples arrive within a few seconds.</Empty>
      </Card>
    );
  }
  return (
    <div className="charts">
      {charts.map((chart) => (
        <Chart key={chart.title} {...chart} />
      ))}
    </div>
  );
}
