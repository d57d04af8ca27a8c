import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

const height = 112;
const labelReach = 26; // half the width of a time
const shortestSpan = 30;
const longestSpan = 600;

// Seconds, and what was read then. Null is a gap.
type Samples = [number[], (number | null)[]];

function add([times, values]: Samples, value: number | null): void {
  const now = Date.now() / 1000;
  times.push(now);
  values.push(value);
  const old = times.findIndex((time) => time >= now - longestSpan);
  times.splice(0, old);
  values.splice(0, old);
}

function options(frame: HTMLElement, binary: boolean): uPlot.Options {
  // A canvas knows nothing of the style sheet, so it is told the colours at each drawing.
  const colour = (property: "color" | "outlineColor" | "textDecorationColor" | "caretColor") => () =>
    getComputedStyle(frame)[property];
  const axis = {
    stroke: colour("color"),
    font: `11px ${getComputedStyle(frame).fontFamily}`,
    ticks: { show: false },
  };
  const clock = (seconds: number) => new Date(seconds * 1000).toLocaleTimeString("en-GB");
  return {
    width: frame.clientWidth,
    height,
    padding: [8, 0, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: { range: (plot) => spanOf(plot.data[0]) },
      y: binary ? { range: [-0.1, 1.1] } : {},
    },
    axes: [
      {
        ...axis,
        size: 20,
        gap: 4,
        space: 84,
        grid: { show: false },
        values: (plot, at) => {
          const end = plot.posToVal(plot.bbox.width / uPlot.pxRatio - labelReach, "x");
          return at.map((time) => (time > end ? null : clock(time)));
        },
      },
      {
        ...axis,
        size: (_, labels) => widthOf(labels),
        gap: 6,
        space: 26,
        grid: { stroke: colour("outlineColor"), width: 1 },
        splits: binary ? [0, 1] : undefined,
        values: (_, at) => at.map((value) => String(binary ? value > 0 : +value.toPrecision(10))),
      },
    ],
    series: [
      {},
      {
        stroke: colour("caretColor"),
        fill: colour("textDecorationColor"),
        fillTo: (plot) => plot.scales.y?.min ?? 0,
        width: 1.75,
        points: { show: false },
        paths: uPlot.paths.stepped?.({ align: 1 }), // a value stands until the next is read
      },
    ],
    hooks: {
      setCursor: [
        ({ cursor: { idx }, data: [times, values] }) => {
          const value = idx == null ? null : values?.[idx];
          frame.dataset.reading = value == null ? "" : `${value} at ${clock(times[idx ?? 0] ?? 0)}`;
        },
      ],
    },
  };
}

function widthOf(labels: string[] | null): number {
  return 10 + 6.5 * Math.max(3, ...(labels ?? []).map((label) => label.length));
}

function spanOf(times: ArrayLike<number>): [number, number] {
  const last = times[times.length - 1] ?? Date.now() / 1000;
  return [Math.min(times[0] ?? last, last - shortestSpan), last];
}

interface Props {
  name: string;
  value: number | null;
  binary: boolean;
  ticks: number;
}

// The API holds no history, so a plot begins when its page opens.
export function Plot({ name, value, binary, ticks }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const samples = useRef<Samples>([[], []]).current;

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) {
      return;
    }
    const made = (plot.current = new uPlot(options(element, binary), samples, element));
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [binary]);

  useEffect(() => {
    add(samples, value);
    plot.current?.setData(samples);
    const read = samples[1].filter((sample) => sample !== null);
    const range = read.length ? `from ${Math.min(...read)} to ${Math.max(...read)}` : "no readings";
    frame.current?.setAttribute("aria-label", `Plot of ${name}: ${range}`);
  }, [value, ticks]);

  return <div class="plot" role="img" ref={frame} />;
}
