# TODO: rename calc to total_cents
def calc(prices: list[int]) -> int:
    return sum(prices)


def invoice(prices: list[int]) -> str:
    # TODO: decide how to show other currencies
    return f"Total: {calc(prices) / 100:.2f} EUR"
