// The API's bodies, as far as the pages read them. See catalog/api/openapi.json.

type Markup = import('preact').ComponentChildren;

interface JSON {
  rawJSON(text: string): object;
}

interface Session { name: string; groups: string[]; administrator: boolean; pipelines: boolean; mail: boolean }
interface User { name: string; kind: string; groups: string[] | null }
interface Group { name: string; members: string[] }
interface Token { id: number; created_at: string; expires_at?: string; token?: string }
interface AuditEntry {
  id: number; event_time: string; principal: string; origin: string; action: string;
  object: string; allowed: boolean; reason: string; detail: string;
}

interface Column { name: string; type: string }
interface Result { command?: string; columns: Column[]; rows: unknown[][]; truncated?: boolean }
interface Answer extends Result {
  sql?: string; summary?: string; refusal?: string; attempts?: { sql: string; error: string }[]; omitted_tables?: number;
}
interface Table { name: string; type: string; comment: string; columns: (Column & { comment: string })[]; owned: boolean; managed: boolean }
interface Lineage { source: string; target: string; source_column?: string; target_column?: string }

interface Expectation { name: string; action: string; passed_records: number; failed_records: number }
interface Flow {
  flow: string; target: string; state: string; message?: string; lag?: string; watermark?: string; held_by?: string;
  rows_read: number; rows_written: number; rows_quarantined: number; rows_late: number; table_rows?: number;
  expectations?: Expectation[];
}
interface Run {
  id: number; workflow_id: string; continuous: boolean; refresh?: { full?: boolean }; state: string; error?: string;
  started_at: string; finished_at?: string; flows: Flow[] | null;
}
interface Pipeline { name: string; is_job: boolean; version: number; continuous: boolean; latest?: Run }
interface Schedule { name: string; cron: string; timezone: string; paused: boolean; next?: string }
interface PipelineEvent { id: number; timestamp: string; level: string; flow_name: string; message: string }
interface Delivery { id: number; sink: string; state: string; rows: number; attempts: number; queued_at: string; cause: string; row: unknown }
interface Mail { id: string; received: string; from: string; to: string[] | null; subject: string }

interface Place { file: string; line: number }
interface SourceFile { path: string; text: string }
interface GraphNode {
  id: string; label: string; kind: string; layer?: string; target?: string; comment?: string; private?: boolean; places?: Place[];
}
interface GraphEdge { from: string; to: string; stream: boolean }
interface Graph { nodes: GraphNode[]; edges: GraphEdge[]; owned: boolean; files?: SourceFile[]; temporal_ui?: string }

interface Looks { title: string; type: string; unit?: string; decimals?: number; horizontal?: boolean }
interface Tile extends Looks { width: number; result?: Result; error?: { message: string } }
interface Filter { name: string; label: string; value: string; values: string[]; required: boolean; tables: boolean; error?: { message: string } }
interface Dashboard { id: string; title: string; description: string; refresh_milliseconds: number }
interface DashboardRows extends Dashboard { filters?: Filter[]; tiles: Tile[] }
