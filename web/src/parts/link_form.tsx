import { useEffect, useRef, useState } from "preact/hooks";

import { call, failureOf } from "../api";
import type { Model, Problem, Review } from "../api";
import { inputFor, labelsFor, manifestOf, newDraft, newProperty, withText, withoutProperty } from "../draft";
import type { Draft, Input } from "../draft";
import type { Fleet } from "../fleet";
import { deviceHref, go } from "../route";
import type { Template } from "../templates";
import { Icon } from "./icon";
import { Notice } from "./states";
import { YamlEditor } from "./yaml_editor";

const typingPause = 300;

export function LinkForm({ template, model, fleet }: { template: Template; model: Model; fleet: Fleet }) {
  const nodes = fleet.nodes.map((node) => node.name);
  const [draft, setDraft] = useState(() => newDraft(template, model, fleet.scope.namespace || "default", nodes));
  const [yaml, setYaml] = useState<string>(); // once set, it stands for the form
  const [found, setFound] = useState<Problem[]>([]);
  const [refusal, setRefusal] = useState<{ text: string; problems: Problem[] }>();
  const [busy, setBusy] = useState(false);
  const form = useRef<HTMLFormElement>(null);
  const text = yaml ?? JSON.stringify(manifestOf(draft, template, model, labelsFor(fleet.scope.selector)));
  // A refusal knows more than a check, such as that the name is taken.
  const problems = refusal?.text === text ? refusal.problems : found;

  const send = (path: string): Promise<Review> =>
    call<Review>("POST", path, { text }).catch((error: unknown) => ({
      problems: [{ field: "", line: 0, message: failureOf(error).message }],
      yaml: "",
    }));

  useEffect(() => {
    let outdated = false;
    const check = () => void send("check").then((review) => outdated || setFound(review.problems));
    const timer = setTimeout(check, typingPause);
    return () => {
      outdated = true;
      clearTimeout(timer);
    };
  }, [text]);
  useEffect(() => {
    if (refusal) {
      form.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
    }
  }, [refusal]);

  const submit = async (event: Event) => {
    event.preventDefault();
    setBusy(true);
    const review = await send("links");
    if (review.created) {
      go(deviceHref(review.created));
    }
    setBusy(false);
    setRefusal({ text, problems: review.problems });
  };
  const editAsYaml = async () => {
    const review = await send("check");
    if (review.yaml) {
      setFound([]);
      setYaml(review.yaml);
    } else {
      setRefusal({ text, problems: review.problems });
    }
  };

  const unplaced = yaml === undefined ? problems.filter((problem) => !inputFor(draft, problem)) : [];
  return (
    <form ref={form} class="stack" onSubmit={(event) => void submit(event)}>
      <div class="heading">
        <h1>{template.title}</h1>
        {yaml === undefined ? (
          <button type="button" onClick={() => void editAsYaml()}>Edit as YAML</button>
        ) : (
          <button type="button" onClick={() => setYaml(undefined)}>Discard the YAML</button>
        )}
      </div>
      {yaml === undefined ? (
        <Sections
          draft={draft}
          // An empty field is not wrong until the user is done.
          problemOf={(input) =>
            refusal || input.text
              ? problems.find((problem) => inputFor(draft, problem) === input)?.message
              : undefined
          }
          onChange={setDraft}
          addProperty={template.property && (() => newProperty(template, model, draft.properties.length))}
        />
      ) : (
        <YamlEditor text={yaml} problems={problems} onChange={setYaml} />
      )}
      {refusal &&
        unplaced.map(({ field, message }) => (
          <Notice key={field + message} tone="failing" title={field || "Cannot add the device"}>
            <span class="cause">{message}</span>
          </Notice>
        ))}
      <footer>
        <a class="button" href="#/devices">Cancel</a>
        <button class="primary" disabled={busy}>Add device</button>
      </footer>
    </form>
  );
}

interface SectionsProps {
  draft: Draft;
  problemOf: (input: Input) => string | undefined;
  onChange: (draft: Draft) => void;
  addProperty?: () => Input[];
}

function Sections({ draft, problemOf, onChange, addProperty }: SectionsProps) {
  const controls = (inputs: Input[], withHelp: boolean) =>
    inputs.map((input) => (
      <Control
        key={input.path}
        input={input}
        withHelp={withHelp}
        problem={problemOf(input)}
        onChange={(text) => onChange(withText(draft, input.path, text))}
      />
    ));
  return (
    <>
      <section class="card">
        <h2>Device</h2>
        <div class="fields">{controls(draft.identity, true)}</div>
      </section>
      {draft.connection.length > 0 && (
        <section class="card">
          <h2>Connection</h2>
          <div class="fields">{controls(draft.connection, true)}</div>
        </section>
      )}
      {addProperty && (
        <section class="card">
          <h2>Properties</h2>
          {draft.properties.map((inputs, index) => (
            <div key={index} class="property" role="group" aria-label={`Property ${index + 1}`}>
              {controls(inputs, false)}
              <button
                type="button"
                class="quiet square"
                aria-label={`Remove property ${index + 1}`}
                onClick={() => onChange(withoutProperty(draft, index))}
              >
                <Icon name="cross" />
              </button>
            </div>
          ))}
          <button
            type="button"
            onClick={() => onChange({ ...draft, properties: [...draft.properties, addProperty()] })}
          >
            <Icon name="plus" />
            Add property
          </button>
        </section>
      )}
    </>
  );
}

interface ControlProps {
  input: Input;
  withHelp: boolean;
  problem?: string;
  onChange: (text: string) => void;
}

function Control({ input: { label, path, schema, text }, withHelp, problem, onChange }: ControlProps) {
  const sentence = problem && /^(is|has|must|should) /.test(problem) ? `${label} ${problem}` : problem;
  const note = sentence ?? (withHelp ? schema.description : undefined);
  const shared = {
    id: path,
    title: schema.description,
    "aria-invalid": Boolean(problem),
    "aria-describedby": note && `${path}-note`,
  };
  const onInput = (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value);
  return (
    <div class={`field ${schema.type ?? ""}`}>
      <label for={path}>{label}</label>
      {schema.type === "boolean" ? (
        <input
          {...shared}
          type="checkbox"
          checked={text === "true"}
          onChange={(event) => onChange(String(event.currentTarget.checked))}
        />
      ) : schema.enum ? (
        <select {...shared} value={text} onChange={onInput}>
          {schema.enum.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <input {...shared} value={text} onInput={onInput} spellcheck={false} autocapitalize="off" />
      )}
      {note && (
        <small id={`${path}-note`} class={problem && "problem"}>
          {note}
        </small>
      )}
    </div>
  );
}
