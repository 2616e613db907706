"""A set of numbers as bits, in which a member's rank is two look-ups (Jacobson, 1989)."""

import numpy as np

from cliquetrust.execution.jit import ONE, at, bit, kernel, lowest_bit, popcount


@kernel
def mark(words: np.ndarray, numbers: np.ndarray) -> None:
    for number in numbers:
        words[at(number >> 6)] |= bit(number)


@kernel
def members(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In ascending order, and how many lie before each word."""
    before = np.zeros(len(words) + 1, np.int32)
    for place, word in enumerate(words):
        before[place + 1] = before[place] + popcount(word)
    found = np.empty(before[-1], np.int32)
    for place, word in enumerate(words):
        for rank in range(before[place], before[place + 1]):
            found[rank] = 64 * place + lowest_bit(word)
            word &= word - ONE
    return found, before


@kernel
def ranks(words: np.ndarray, before: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """-1 for a number that is no member."""
    found = np.full(len(numbers), -1, np.int32)
    for place, number in enumerate(numbers):
        word = words[at(number >> 6)]
        if word & bit(number):
            found[place] = before[at(number >> 6)] + popcount(word & (bit(number) - ONE))
    return found
