import { useEffect, useState } from "preact/hooks";

// Ages go by the server's clock, which is often the one that stamped the reading.
let skew = 0;

export function setServerTime(milliseconds: number): void {
  skew = milliseconds - Date.now();
}

export function ageOf(time: string): string {
  const seconds = Math.floor((Date.now() + skew - Date.parse(time)) / 1000);
  for (const [unit, size] of [["d", 86_400], ["h", 3600], ["min", 60]] as const) {
    if (seconds >= size) {
      return `${Math.floor(seconds / size)} ${unit} ago`;
    }
  }
  return seconds < 3 ? "just now" : `${seconds} s ago`;
}

// A number that grows once in each interval.
export function useTicks(interval: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((before) => before + 1), interval);
    return () => clearInterval(timer);
  }, [interval]);
  return ticks;
}
