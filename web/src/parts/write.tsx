import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { call, failureOf, linkPath } from "../api";
import type { Setting, Value, WriteOutcome, WritePlan } from "../api";
import { Dialog } from "./dialog";
import { Notice } from "./states";

interface Props {
  id: string;
  uid: string;
  value: Value;
  setting: Setting;
  healthy: boolean;
  onClose: () => void;
}

const outcomes = {
  confirmed: ["healthy", "The device confirmed it. It now reads:"],
  sent: ["healthy", "Saved."],
  waiting: ["pending", "Saved, but the device has not confirmed it."],
  refused: ["failing", "The write was refused."],
} as const;

// Two steps, as a write moves real machinery: give the value, then confirm it.
export function WriteDialog({ id, uid, value, setting, healthy, onClose }: Props) {
  const present = value.raw || value.text || setting.value;
  const [text, setText] = useState(setting.choices.find((choice) => choice !== present) ?? present);
  const [refusal, setRefusal] = useState("");
  const [plan, setPlan] = useState<WritePlan>();
  const [outcome, setOutcome] = useState<WriteOutcome>();
  const [busy, setBusy] = useState(false);
  const body = useRef<HTMLDivElement>(null);
  const stage = outcome ? "done" : plan ? "confirm" : "edit";
  useLayoutEffect(() => {
    body.current?.querySelector<HTMLElement>("[data-first]")?.focus();
    body.current?.querySelector("input")?.select();
  }, [stage]);

  const advance = async () => {
    const write = { uid, property: value.name, value: text };
    setBusy(true);
    try {
      if (plan) {
        setOutcome(await call<WriteOutcome>("POST", `${linkPath(id)}/write`, write));
      } else {
        setPlan(await call<WritePlan>("POST", `${linkPath(id)}/plan`, write));
      }
      setRefusal("");
    } catch (error) {
      const { status, message } = failureOf(error);
      const unsure = plan && (status === 0 || status >= 500);
      setRefusal(unsure ? `The value may or may not have been written. ${message}` : message);
      setPlan(undefined);
    }
    setBusy(false);
  };
  const submit = () => (outcome ? onClose() : void (busy || advance()));

  return (
    <Dialog title={`Write ${value.name}`} onSubmit={submit} onClose={onClose}>
      <div class="stack" ref={body} key={stage}>
        {outcome ? (
          <>
            <Notice tone={outcomes[outcome.state][0]} title={outcomes[outcome.state][1]}>
              <span class="cause">{outcome.detail}</span>
            </Notice>
            <footer>
              <button data-first class="primary">Done</button>
            </footer>
          </>
        ) : plan ? (
          <>
            <Consequences id={id} from={present} to={text} plan={plan} healthy={healthy} />
            <footer>
              {/* The focus starts here, so that a second Enter writes nothing. */}
              <button data-first type="button" disabled={busy} onClick={() => setPlan(undefined)}>Back</button>
              <button class="primary" disabled={busy}>{busy ? "Waiting for the device…" : "Confirm"}</button>
            </footer>
          </>
        ) : (
          <>
            <NewValue setting={setting} text={text} refusal={refusal} onChange={setText} />
            <footer>
              <button type="button" onClick={onClose}>Cancel</button>
              <button class="primary">Review</button>
            </footer>
          </>
        )}
      </div>
    </Dialog>
  );
}

interface NewValueProps {
  setting: Setting;
  text: string;
  refusal: string;
  onChange: (text: string) => void;
}

function NewValue({ setting, text, refusal, onChange }: NewValueProps) {
  const shared = { id: "new-value", "data-first": true, "aria-invalid": Boolean(refusal), value: text };
  const onInput = (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value);
  return (
    <div class="field">
      <label for="new-value">
        New value <small>{setting.type}</small>
      </label>
      {setting.choices.length ? (
        <select {...shared} onChange={onInput}>
          {setting.choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <input {...shared} required={!setting.value} autocomplete="off" onInput={onInput} />
      )}
      {refusal && <small class="problem" role="alert">{refusal}</small>}
      {setting.scaled && <small>In the device's own units, without the link's arithmetic.</small>}
      {setting.value && !setting.choices.length && <small>Leave it empty to stop writing this value.</small>}
    </div>
  );
}

interface ConsequencesProps {
  id: string;
  from: string;
  to: string;
  plan: WritePlan;
  healthy: boolean;
}

function Consequences({ id, from, to, plan, healthy }: ConsequencesProps) {
  return (
    <>
      {to ? (
        <>
          <p>This writes to the device <b>{id}</b>.</p>
          <div class="change">
            <bdi>{from || "–"}</bdi>
            <span aria-label="becomes">→</span>
            <bdi>{to}</bdi>
          </div>
        </>
      ) : (
        <p>This takes the value out of the link <b>{id}</b>. The device keeps what it has.</p>
      )}
      {plan.repeated.length > 0 && (
        <Notice tone="pending" title="The link's other values are written again too.">
          {plan.repeated.map(({ property, value }) => (
            <span key={property} class="cause">{property} = {value}</span>
          ))}
        </Notice>
      )}
      {!healthy && (
        <Notice tone="pending" title="The device is not healthy.">
          It gets the value whenever it comes back.
        </Notice>
      )}
    </>
  );
}
