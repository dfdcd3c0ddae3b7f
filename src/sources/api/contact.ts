import type { Contact } from "../../core/source.ts";

/** What a proxy answers when the server behind it is down. */
const DOWN_STATUSES = new Set([502, 503, 504]);

/** What a status shows, whichever request it answers. A reason continues a sentence that starts with the API's name. */
export function byStatus(
  status: number,
  advice = "wants credentials. Check those of its entry",
): Contact | undefined {
  if (status === 401)
    return {
      state: "refused",
      reason: advice.startsWith("refused") ? advice : `refused a request (HTTP 401), and ${advice}`,
    };
  if (!DOWN_STATUSES.has(status)) return undefined;
  return { state: "unreachable", reason: `answered with HTTP ${status}. Check that it is running` };
}
