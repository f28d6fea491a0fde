import { useId, type ComponentProps, type ReactNode } from "react";

interface FieldProps {
  label: string;
  hint?: ReactNode;
  value: string;
  onChange: (value: string) => void;
}

function useField({ label, hint, value, onChange }: FieldProps) {
  const id = useId();
  const control = {
    id,
    value,
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  const labelled = (element: ReactNode) => (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {element}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
  return { control, labelled };
}

type InputProps = FieldProps & Omit<ComponentProps<"input">, keyof FieldProps>;

export function Input({ label, hint, value, onChange, ...rest }: InputProps) {
  const { control, labelled } = useField({ label, hint, value, onChange });
  return labelled(<input autoComplete="off" autoCapitalize="off" spellCheck={false} {...rest} {...control} />);
}

/** `what` is what it finds, and `by` what it looks at. */
export function SearchBox(props: { what: string; by?: string } & Pick<FieldProps, "value" | "onChange">) {
  const label = `Search ${props.what}`;
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={props.by ? `Search by ${props.by}` : label}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    />
  );
}

export function TextArea({ placeholder, ...field }: FieldProps & { placeholder: string }) {
  const { control, labelled } = useField(field);
  return labelled(<textarea rows={4} required spellCheck={false} placeholder={placeholder} {...control} />);
}

export type Option = string | [value: string, label: string];

export function Select({ options, ...field }: FieldProps & { options: Option[] }) {
  const { control, labelled } = useField(field);
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  return labelled(
    <select {...control}>
      {pairs.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>,
  );
}

export function Checkbox(props: { label: ReactNode; checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={props.checked} onChange={(event) => props.onChange(event.target.checked)} />
      <span>{props.label}</span>
    </label>
  );
}

export function Choice({ label, value, onChange, options }: FieldProps & { options: [string, string][] }) {
  return (
    <div className="choice" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}
