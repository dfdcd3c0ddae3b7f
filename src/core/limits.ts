// Every limit, with its reason. docs/reference.md and docs/limits.md are the user's view of this file.

export const MB = 1024 * 1024;

/** Limits that a setting of the same name changes. */
export const DEFAULT_LIMITS = {
  /** Seconds that a run may take unless it asks for more. Some hosts give up at 60. */
  timeout: 50,
  /** Seconds: the most that a run may ask for. */
  maxTimeout: 3600,
  /** Seconds after which the host gets the output so far, while the run goes on. */
  replyWithin: 50,
  /** Seconds that a run stays parked for an approval. No answer means no. */
  approvalTimeout: 600,
  /** Seconds that an upstream has to start and list its tools. `npx` may be downloading it. */
  startTimeout: 120,
  /** MB for one sandbox: Python, JavaScript and in-memory files together. */
  memoryLimit: 512,
  /** Python frames. */
  recursionLimit: 1000,
  /** Characters in one reply. Hosts cut near 25,000 tokens. */
  maxOutputChars: 20_000,
  /** Characters that one run may print. They are held so that a later run can read what was cut. */
  maxPrintedChars: 5_000_000,
  /** Characters in one script. */
  maxSourceChars: 1_000_000,
  /** MB that one run may write to the workspace and mounts. */
  maxDiskWrite: 1024,
  /** MB in one tool result or HTTP response. */
  maxResultSize: 128,
  /** Levels of nesting in arguments and results. Far deeper JSON is fatal to Pyodide. */
  maxNesting: 200,
  /** Tool calls in one run. */
  maxCalls: 10_000,
  /** Tool calls that one run may start in a second. */
  maxCallsPerSecond: 10_000,
  /** Calls in flight to one server. More wait their turn. */
  maxConcurrentCalls: 64,
  /** MB of results that one caller's journal holds. Older ones are dropped; the calls stay on record. */
  maxJournalSize: 32,
  /** Seconds that the store keeps a run or a session's variables after their last use. */
  runRetention: 7 * 24 * 3600,
  /** MB of runs and variables in the store. The oldest make room. */
  maxStoreSize: 1024,
  /** MB of one session's variables that are saved. */
  maxVariablesSize: 16,
  /** Live sandboxes for one caller. The one that has been idle longest makes room. */
  maxSessions: 8,
  /** Seconds after which an idle sandbox is ended if that loses nothing: a spare, or one whose variables are all saved. */
  sandboxIdleTimeout: 240,
  /** Seconds after which any idle session's sandbox is ended. */
  sessionIdleTimeout: 3600,
  /** Runs that one caller may have waiting or going. */
  maxQueuedRuns: 32,
  /** Live sandboxes for all callers together. */
  maxTotalSessions: 64,
  /** Runs that all callers together may have waiting or going. */
  maxTotalQueuedRuns: 512,
  /** Connections that are open with callers' own credentials. The one that has been idle longest makes room. */
  maxCallerConnections: 64,
  /** Seconds after which such a connection is closed if it is idle. */
  callerConnectionTimeout: 600,
  /** MB of audit log. The oldest file makes room. */
  maxAuditSize: 128,
  /** MB in one HTTP request to the gateway. */
  maxBodySize: 4,
  /** Seconds that runs have to end when an HTTP gateway is told to stop. Kubernetes kills it at 30. */
  drainTimeout: 25,
};

export type Limits = typeof DEFAULT_LIMITS;

/** Limits that no setting changes. */
export const FIXED_LIMITS = {
  /** Claude Code cuts a tool's description here. */
  descriptionChars: 2048,
  /** How long an interrupted script has to stop before its sandbox is killed. */
  interruptGraceMs: 1000,
  /** Ended runs of one caller whose whole output is held until a reply has told of them. */
  untoldRuns: 50,
  /** The most that `maxStoreSize` gives a store in memory. */
  memoryStoreMb: 64,
  /** Calls that `codemode.calls` shows. */
  recentCalls: 1000,
  /** Images in one reply. */
  replyImages: 8,
  /** One image in a reply. Model APIs refuse past 5 MB of base64. */
  imageBytes: 3.5 * MB,
  /** Files that one sandbox may hold open. Each is a descriptor of the gateway's. */
  openFiles: 256,
  /** What a new file or folder costs of `maxDiskWrite`, so that empty ones are bounded too. */
  diskEntryBytes: 4096,
  /** Levels in a path. Each is checked for links. */
  pathDepth: 64,
  /** Copies that one job keeps for its retries: files as it found them, and as its calls left them. */
  retryCopyBytes: 128 * MB,
  /** One file that a `workspace.*` tool reads or searches. `open()` has no such limit. */
  builtinFileBytes: 16 * MB,
  /** Results of one workspace search. */
  searchResults: 100_000,
  /** A regex or glob on one batch of files. */
  matchTimeoutMs: 5000,
  /** Workers of local tools that one run has at a time. Each takes about as much memory as a session. */
  workersPerRun: 4,
  /** Workers for all runs together. More calls wait their turn. */
  totalWorkers: 16,
  /** Warm workers for JavaScript tools, one for each set of grants. The oldest makes room. */
  javaScriptSpares: 4,
  /** How long the worker of a `warm` tool waits for its session's next call. */
  warmWorkerMs: 30_000,
  /** Importing a local tool's module to read its schema. That may include fetching packages. */
  toolImportMs: 120_000,
  /** What one call of a local tool prints, as far as it goes to the gateway's log. */
  toolOutputChars: 20_000,
  /** One config file. Claude Code keeps its history beside its servers. */
  configFileBytes: 64 * MB,
  /** An API's description, with all the files that it refers to. GitHub's has 12 MB. */
  descriptionBytes: 128 * MB,
  /** Values in one such file. YAML's aliases can make a small file stand for billions. */
  descriptionValues: 10_000_000,
  /** The files of one description. */
  descriptionFiles: 5000,
  /** Tokens in a GraphQL query or `select`. Validation takes time by their square. */
  graphqlTokens: 10_000,
  /** One saved script's file. */
  scriptBytes: MB,
  /** Earlier versions that are kept of each saved script. */
  scriptVersions: 20,
  /** Scripts that one caller of a team gateway may save. */
  scriptsPerCaller: 1000,
  /** One type check. Some scripts take a checker for ever, and others wait behind it. */
  typeCheckMs: 30_000,
  /** The type checker's heap. */
  typeCheckMemoryMb: 1024,
  /** `codemode.ask_llm` calls in one run, unless `llm.maxCalls` says otherwise. */
  llmCalls: 20,
  /** Scripts that `codemode ask` has a model write for one task. */
  askAttempts: 3,
  /** HTTP requests that one caller may have open beyond `maxQueuedRuns`. Each may hold a body. */
  spareRequests: 32,
  /** One message on stdio, unless `maxBodySize` allows more. The one host there has the memory to itself. */
  stdioMessageMb: 10,
  /** For an HTTP request to arrive whole. */
  requestArrivalMs: 60_000,
  /** A named caller with no sandbox and no run is forgotten, journal and all, this long after their last request. */
  callerKeepHours: 24,
  /** At most this many such callers are kept until then, in each of the groups of runs/callers/absent.ts. */
  absentCallers: 250,
  /** The journals of one such group together. One alone may hold `maxJournalSize`. */
  absentJournalBytes: 256 * MB,
  /** The audit log is rotated at this size. */
  auditFileBytes: 16 * MB,
  /** One value that a caller enters for `${caller:NAME}`. Servers refuse longer headers. */
  callerValueChars: 8000,
  /** A sign-in to the console lasts this long. */
  signInHours: 12,
  /** One script or one call's arguments in the audit log. */
  auditFieldChars: 100_000,
} as const;

/** Limits on the pipe from a sandbox. Passing one ends that sandbox. */
export const PIPE_LIMITS = {
  /** The JSON of one message, which holds the arguments of a call. */
  headerBytes: 64 * MB,
  /** Values in that JSON. Each costs the gateway far more memory than its text. */
  headerValues: 4_000_000,
  /** The raw body of one message. */
  bodyBytes: 128 * MB,
  /** Unanswered requests and unread replies, together. */
  heldBytes: 256 * MB,
} as const;
