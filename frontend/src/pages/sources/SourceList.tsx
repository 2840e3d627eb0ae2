import { useQuery } from "@tanstack/react-query";
import { connectorsQuery, sourceHealthQuery } from "../../api/queries";
import { ItemList } from "../../catalog/ItemList";
import { SourceState } from "./SourceState";

export function SourceList() {
  const health = useQuery(sourceHealthQuery).data;
  const connectors = useQuery(connectorsQuery).data;
  return (
    <ItemList
      kind="source"
      lead="Where logs, metrics, deploys and alerts come from."
      empty="Add one for each system that knows something about your services."
      describe={(source) => connectors?.find(({ name }) => name === source.connector)?.title ?? source.connector}
      columns={[
        { title: "Projects", is: "extra", cell: (source) => source.projects?.join(", ") },
        {
          title: "Status",
          cell: (source) => <SourceState health={health?.find(({ name }) => name === source.name)} />,
        },
      ]}
    />
  );
}
