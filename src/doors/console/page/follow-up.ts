import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** Long enough that a click which was meant for the card before does not answer this one. */
const HOLD_MS = 700;

/**
 * Brings a job's next question into view, if the user is still at the one that they answered.
 * Gives true for a moment after that, while its buttons must not be pressed.
 */
export function useFollowUp(card: RefObject<HTMLElement | null>, job: string, isLoaded: boolean): boolean {
  const [isHeld, setIsHeld] = useState(false);
  useLayoutEffect(() => {
    if (!isLoaded) return;
    const cards = [...document.querySelectorAll<HTMLElement>("[data-answered-job]")];
    if (!cards.some((each) => each.dataset.answeredJob === job && isLookedAt(each))) return;
    card.current!.scrollIntoView();
    card.current!.focus({ preventScroll: true });
    setIsHeld(true);
    setTimeout(() => setIsHeld(false), HOLD_MS);
  }, [isLoaded]);
  return isHeld;
}

function isLookedAt(card: HTMLElement): boolean {
  const { top, bottom } = card.getBoundingClientRect();
  const focused = document.activeElement?.closest("article") ?? card;
  return focused === card && bottom > 0 && top < innerHeight;
}
