/** The subset of the server's commands that this extension uses. */

export type RootKind = "workspaces" | "ledgers";

export interface DeadEnd {
  id: string;
  title: string;
  status: "active" | "suspect" | "retired" | "observed";
  command: string | null;
  excerpt: string | null;
  why: string | null;
  retry: string | null;
  doubts: string[];
  anchors: Anchor[];
  failureCount?: number;
}

export interface Anchor {
  path: string;
  kind: "file" | "dir";
  state: "unchanged" | "changed" | "missing";
}

/** `from` is the id of an observed entry. */
export interface DeadEndRecord {
  cwd: string;
  from?: string;
  title?: string;
  command?: string;
  why?: string;
  retry?: string;
  anchors?: string[];
  unanchored?: boolean;
}

type LedgerOutcome =
  { ok: true } | { ok: false; message: string; suggestions?: string[]; existing?: DeadEnd };

export interface Turn {
  number: number;
  session: string;
  prompt: string;
  began: string;
  ended: string | null;
  rewound: boolean;
  files: TurnFile[];
}

export interface TurnFile {
  path: string;
  change: "added" | "modified" | "deleted";
  doubt: string | null;
  rewound?: boolean;
}

/** What a turn discarded, and its findings that still hold. */
export interface TurnReport {
  discarded: { name: string; lines: number; command: string | null }[];
  findings: { path: string; line: number; severity: Severity; message: string }[];
}

export type Severity = "error" | "warning" | "info";

/** A text is null for a file that is absent, binary or not saved. */
export interface FileTexts {
  path: string;
  oldText: string | null;
  newText: string | null;
}

/** With `undo`, `id` selects the rewind to revert. */
export interface RewindRequest {
  root: string;
  turn?: number;
  paths?: string[];
  merge?: boolean;
  force?: boolean;
  undo?: boolean;
  id?: string;
}

interface SkippedFile {
  path: string;
  reason: string;
}

export interface RewindReport {
  restored: string[];
  deleted: string[];
  skipped: SkippedFile[];
}

export interface RewindPlan extends RewindReport {
  /** In the plan of an undo, the rewind that it reverts. */
  id?: string;
  turns: number[];
  worthMerging: boolean;
  forcible?: string[];
  files: FileTexts[];
}

export interface RepairPreview {
  repairedText: string | null;
  proposedText: string | null;
  previousText: string;
  notes: string[];
  stamp: string;
}

export interface Acceptance {
  id: number;
  path: string;
  line: number | null;
  rule: string;
  summary: string;
  time: string;
}

export interface FileVersion {
  id: string;
  time: string;
  source: string;
  turn: number | null;
  size: number;
}

export interface Loss {
  path: string;
  kind: "deleted" | "discarded";
  version: string | null;
  time: string;
  command: string;
}

/** Each command's argument and result. */
export interface Commands {
  "stet.roots": [object, Record<RootKind, string[]>];
  "stet.previewRepair": [{ uri: string }, RepairPreview | null];
  "stet.restore": [
    { uri: string; stamp: string; proposed: boolean; previous: boolean },
    { applied: boolean },
  ];
  "stet.acceptance.list": [{ root: string }, { acceptances: Acceptance[] }];
  "stet.acceptance.revoke": [{ uri: string; id: number }, { revoked: number }];
  "stet.history.list": [{ uri: string }, { versions: FileVersion[] }];
  "stet.history.show": [{ uri: string; version: string }, { text: string | null }];
  "stet.history.losses": [{ root: string }, { losses: Loss[] }];
  "stet.history.restore": [
    { uri: string; version?: string },
    { restored: string[]; skipped: SkippedFile[] },
  ];
  "stet.deadend.list": [{ cwd: string; all?: boolean; observed?: boolean }, DeadEnd[]];
  "stet.deadend.showFile": [{ uri: string; quiet?: boolean }, { id: string }[]];
  "stet.deadend.record": [DeadEndRecord, LedgerOutcome];
  "stet.deadend.verify": [
    { cwd: string; id: string; stillFails: boolean; nowWorks: boolean },
    LedgerOutcome,
  ];
  "stet.turn.list": [{ root: string }, { turns: Turn[] }];
  "stet.turn.summary": [{ root: string; turn: number }, TurnReport];
  "stet.turn.diff": [{ root: string; turn: number; path?: string }, { files: FileTexts[] }];
  "stet.previewRewind": [RewindRequest & { texts?: boolean }, RewindPlan];
  "stet.rewind": [RewindRequest, RewindReport];
}
