import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { mockServer, serverWithTools } from "../../support/servers.ts";

const inputSchema = { type: "object", additionalProperties: true };
const echo = serverWithTools([
  { name: "make", inputSchema },
  { name: "read", inputSchema, annotations: { readOnlyHint: true } },
]);
const gateway = startGateway({ echo, mock: mockServer() });
const SKIPPED = /user skipped/;

/** Of the first stage, the write behind `lost` is skipped. */
function run(code: string) {
  let stages = 0;
  const ask = () => ({ action: "accept" as const, content: stages++ === 0 ? { skip: [2] } : {} });
  const start = "made = [await echo.make(id=1), await echo.make(id=2)]\nkept, lost = made";
  return gateway.execute(`${start}\n${code}`, { plan: true, ask });
}

const rows = async () => (await gateway.execute("await mock.rows()")).output;

test.each([
  ["lost", "<skipped>"],
  ["f'made {kept.id} and {lost.id}'", "made 1 and <skipped>"],
  ["made", [{ id: 1 }, "<skipped>"]],
  [
    "{'ids': [(r.id, f'#{r.id}') for r in made]}",
    {
      ids: [
        [1, "#1"],
        ["<skipped>", "#<skipped>"],
      ],
    },
  ],
  ["f'{made} {lost.id!r:>4} {kept.id:03}'", "[{'id': 1}, <skipped>] <skipped> 001"],
  ["if kept.id == 1: x = lost.id['deep'][0]\n[x, len(made)]", ["<skipped>", 2]],
  ["class Job: pass\njob = Job()\njob.id = lost.id\n[job.id]", ["<skipped>"]],
  ["try: x = lost.id\nfinally: pass\nx", "<skipped>"],
])("a skipped result is returned by %j", async (code, value) => {
  const { error, output } = await run(code);
  expect(error).toBeUndefined();
  expect(output).toEqual(value);
});

test("a skipped result is printed, before and after the answer, in the script's order", async () => {
  const { error, stdout, stderr } = await run(`for r in made: print(f"made {r.id}", r.id)
print("between")
print({"made": made}, str(lost.id))
print(lost, lost.id)
print(f"lost {lost.id}", file=sys.stderr)`);
  expect(error).toBeUndefined();
  expect(stdout).toBe(
    "made 1 1\nmade <skipped> <skipped>\nbetween\n{'made': [{'id': 1}, <skipped>]} <skipped>\n<skipped> <skipped>\n",
  );
  expect(stderr).toBe("lost <skipped>\n");
});

test("a line with a skipped result is printed although the script then fails", async () => {
  const { error, stdout } = await run("print(lost.id)\nkept.id / 0");
  expect(error?.message).toContain("ZeroDivisionError");
  expect(stdout).toBe("<skipped>\n");
});

test.each([
  "if lost: pass",
  "lost.id is None",
  "lost.id + 1",
  "lost.keys()",
  "len(f'{lost.id}')",
  "await echo.read(id=lost.id)",
  "await echo.read(id=f'{made}')",
  "codemode.calls[-1].result",
])("%s says that the user skipped the write", async (code) => {
  expect((await run(`${code}\nawait echo.make(id=3)`)).error?.message).toMatch(SKIPPED);
});

test.each([
  "file.write(str(lost))",
  "file.write(str(made))",
  "file.write(repr(lost))",
  "file.write(f'{made}')",
  "file.write(f'{lost.id:>5}')",
  "file.write('%r' % (lost,))",
  "file.write('%s' % [lost])",
  "file.write('{}'.format(made))",
  "json.dump(made, file, default=str)",
  "print(made, file=file)",
  "with contextlib.redirect_stdout(file): print(lost)",
])("%s writes no stand-in to a file", async (code) => {
  const { error } = await run(`import contextlib\nif kept.id: file = open("out.txt", "w")\n${code}`);
  expect(error?.message).toMatch(SKIPPED);
  await gateway.execute("file.close()");
  expect(await gateway.execute("os.path.exists('out.txt') and open('out.txt').read() or 0")).toMatchObject({
    output: 0,
  });
});

test.each(["", "if kept.id: pass"])(
  "a write that takes a skipped result is skipped, after %j",
  async (between) => {
    const before = (await rows()) as unknown[];
    const { error, output } = await run(`${between}
later = [await mock.append(row=row) for row in (lost.id, f"{lost.id}", str(lost), [lost])]
later += [await mock.append(row=f"{made}"), await mock.append(row=f"{lost.id!r}")]
await mock.append(row=kept.id)
later`);
    expect(error).toBeUndefined();
    expect(output).toEqual(Array(6).fill("<skipped>"));
    expect(await rows()).toEqual([...before, 1]);
  },
);

test("the run's calls have a skipped write in its place", async () => {
  const { output } = await run(
    "await echo.make(id=3)\n[(c.arguments.id, c.state) for c in codemode.calls[-3:]]",
  );
  expect(output).toEqual([
    [1, "done"],
    [2, "skipped"],
    [3, "done"],
  ]);
});

test("in later runs, a skipped result is a write that was not sent", async () => {
  await run("text = f'made {lost.id}'\nmade");
  for (const code of ["await mock.append(row=_)", "await mock.append(row=text)", "lost.id + 1"])
    expect((await gateway.execute(code)).error?.message).toContain("planned and not sent");
  expect((await gateway.execute("made")).output).toEqual([
    { id: 1 },
    "<the result of a write that was not sent>",
  ]);
});
