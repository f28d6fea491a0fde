// The choice, in each form that needs nodes, between the planner's spares and nodes that the operator names.
import { useState, type ReactNode } from "react";
import { useHasSpares } from "../../api/hosts";
import { Choice, Input } from "../../components/Fields";
import { Loading } from "../../components/Loaded";

/** A form that starts from spares if there are any. `otherwise` labels the other way. */
export function SparesOr(props: {
  otherwise: string;
  children: (fromSpares: boolean, choice: ReactNode) => ReactNode;
}) {
  const hasSpares = useHasSpares();
  const [source, setSource] = useState<string>();
  if (source === undefined) {
    if (hasSpares !== undefined) setSource(hasSpares ? "spares" : "named");
    return <Loading />;
  }
  const options: [string, string][] = [
    ["spares", "From spares"],
    ["named", props.otherwise],
  ];
  const choice = (
    <div>
      <Choice label="Source" options={options} value={source} onChange={setSource} />
    </div>
  );
  return props.children(source === "spares", choice);
}

export function SizeField(field: { value: string; onChange: (value: string) => void; required?: boolean }) {
  const hint = "Nodes in each group. They are spread over zones first, then over hosts.";
  return (
    <Input
      label="Size"
      hint={field.required ? hint : `${hint} Empty means as many as the cluster’s first group has.`}
      type="number"
      min={1}
      {...field}
    />
  );
}
