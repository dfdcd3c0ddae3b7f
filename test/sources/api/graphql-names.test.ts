// Names that look like an action or a refusal and are none, and the other way round.
import { buildSchema, graphql } from "graphql";
import { expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { sendJson } from "../mcp/web.ts";
import { recordingServer } from "./stage.ts";

const schema = buildSchema(`
  type Job {
    id: ID!, error: String, payRate: Int, sendReminders: Boolean, created(format: String): String
    sendInvoice: Boolean, publish: Boolean, deleteFiles: Boolean, zap(format: String, force: Boolean): Int
  }
  input JobInput { payRate: Int, publish: Boolean, deleteFiles: Boolean, sendInvoice: String }
  type Farewell { message: String }
  type Check { isSuccess: Boolean!, errorMessage: String }
  type InviteSent { message: String }
  type NothingSent { message: String }
  type EmailTaken { suggestion: String }
  type WrongPassword { triesLeft: Int }
  union Invited = Job | InviteSent | NothingSent | EmailTaken | WrongPassword
  type Query { job: Job }
  type Mutation {
    editJob(input: JobInput, sendReminders: Boolean): Job, logout: Farewell, check: Check, invite(as: String!): Invited
  }`);
const job = { id: 1, error: "It ran out of memory", payRate: 3, sendReminders: true, created: "today" };
const rootValue = {
  job,
  editJob: job,
  logout: { message: "Bye" },
  check: { isSuccess: false, errorMessage: "No licence" },
  invite: ({ as }: any) => ({ __typename: as, message: "Said" }),
};
const server = await recordingServer({
  async "/graphql"(response, { body }) {
    const { query, variables } = JSON.parse(String(body));
    sendJson(response, 200, await graphql({ schema, rootValue, source: query, variableValues: variables }));
  },
});
const gateway = startGateway({}, { apis: { api: { graphql: `${server.origin}/graphql` } } });

test.each([
  ["job()", { ...job, id: "1" }],
  ["editJob(sendReminders=True)", { ...job, id: "1" }],
  ["logout()", { message: "Bye" }],
  ['invite("InviteSent")', { __typename: "InviteSent", message: "Said" }],
])("%s succeeds, with the fields that are data", async (call, value) => {
  const { output, error, notes } = await gateway.execute(`await api.${call}`);
  expect(error).toBeUndefined();
  expect(notes).toEqual([]);
  expect(output).toEqual(value);
});

test.each([
  ["check()", "isSuccess is false"],
  ['invite("NothingSent")', "NothingSent: Said"],
  ['invite("EmailTaken")', "EmailTaken"],
  ['invite("WrongPassword")', "WrongPassword"],
])("%s raises", async (call, text) => {
  expect((await gateway.execute(`await api.${call}`)).error?.message).toContain(`: ${text}`);
});
