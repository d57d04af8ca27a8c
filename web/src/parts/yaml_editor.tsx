import { useRef } from "preact/hooks";

import type { Problem } from "../api";

interface Props {
  text: string;
  problems: Problem[];
  onChange: (text: string) => void;
}

export function YamlEditor({ text, problems, onChange }: Props) {
  const area = useRef<HTMLTextAreaElement>(null);
  const lines = text.split("\n");
  const select = (line: number) => {
    const end = lines.slice(0, line).join("\n").length;
    area.current?.focus();
    area.current?.setSelectionRange(end - (lines[line - 1]?.trimStart().length ?? 0), end);
  };
  return (
    <div class="card editor">
      <div class="code">
        <ol aria-hidden="true">
          {lines.map((_, index) => (
            <li key={index} class={problems.some(({ line }) => line === index + 1) ? "failing" : ""}>
              {index + 1}
            </li>
          ))}
        </ol>
        <textarea
          ref={area}
          aria-label="The link's YAML"
          aria-invalid={problems.length > 0}
          rows={lines.length + 1}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          value={text}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </div>
      <ul aria-live="polite">
        {problems.map(({ line, field, message }) => (
          <li key={field + message} class="problem">
            {line > 0 && (
              <button type="button" class="small" onClick={() => select(line)}>Line {line}</button>
            )}
            <span>{field ? `${field}: ${message}` : message}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
