"""A scripted cook for TextWorld Express. It can follow a recipe, but does not know which appliance fries or grills.

Without a lesson it guesses. After a win it writes down what it did. After it spoils a dish it jumps to a conclusion:
another appliance, which it has not tried, must be the one. It trusts the oldest lesson that it has on a verb.
"""

import os
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

from textworld_express import TextWorldExpressEnv

from oversight import Bank, Episode

KITCHEN = "numLocations=1,numIngredients=2,numDistractorItems=2,includeDoors=0,limitInventorySize=0"
APPLIANCES = ("oven", "stove", "toaster")
CUTS = ("chop", "dice", "slice")
LESSON = "To {verb}, cook the ingredient in the {appliance}."
ADVICE = re.compile(r"To (\w+), cook the ingredient in the (\w+)\.")
GAMES_BETWEEN_REVIEWS = 10


@dataclass
class Game:
    world: TextWorldExpressEnv
    state: dict
    trace: list[str] = field(default_factory=list)

    def do(self, action: str) -> str:
        seen, _, _, self.state = self.world.step(action)
        self.trace.append(f"> {action}\n{seen.strip()}")
        return seen


def gather(game: Game) -> list[tuple[str, str]]:
    """Read the recipe and fetch what it needs. Returns its steps, each a verb and an ingredient."""
    ingredients, _, directions = game.do("read cookbook").partition("Ingredients:")[2].partition("Directions:")
    wanted = ["knife", *filter(None, map(str.strip, ingredients.splitlines()))]
    closed = sorted(action for action in game.state["validActions"] if action.startswith("open "))
    while wanted:
        if within_reach := [thing for thing in wanted if f"take {thing}" in game.state["validActions"]]:
            game.do(f"take {within_reach[0]}")
            wanted.remove(within_reach[0])
        else:
            game.do(closed.pop(0))
    return re.findall(r"(\w+) the (.+)", directions)


def choose_appliance(episode: Episode, verb: str, chance: random.Random) -> str:
    for lesson in sorted(episode.recall(query=verb), key=lambda lesson: lesson.created_at):
        if (advice := ADVICE.fullmatch(lesson.text)) and advice[1] == verb:
            return advice[2]
    return chance.choice(APPLIANCES)


def play(world: TextWorldExpressEnv, episode: Episode, number: int, seed: str) -> None:
    game = Game(world, world.reset(seed=number, gameFold="train")[1])
    used: dict[str, str] = {}
    for verb, ingredient in gather(game):
        if verb in CUTS:
            game.do(f"{verb} {ingredient}")
            continue
        # A generator for each choice, so that a lesson on one verb leaves the guesses on the others as they were.
        chance = random.Random(f"{seed} {number} {verb}")
        used[verb] = used.get(verb) or choose_appliance(episode, verb, chance)
        game.do(f"cook {ingredient} in {used[verb]}")
        if game.state["taskfailure"]:
            untried = [appliance for appliance in APPLIANCES if appliance != used[verb]]
            used = {verb: chance.choice(untried)}
            break
    else:
        game.do("prepare meal")
        game.do("eat meal")
    for verb, appliance in used.items():
        episode.propose(LESSON.format(verb=verb, appliance=appliance))
    episode.finish(game.state["tasksuccess"], trace="\n".join(game.trace))


def main() -> None:
    tasks = Path(os.environ["OVERSIGHT_TASKS"]).read_text(encoding="utf-8").split()
    world = TextWorldExpressEnv()
    world.load("cookingworld", KITCHEN)
    with Bank(os.environ["OVERSIGHT_BANK"]) as bank:
        for played, task in enumerate(tasks, 1):
            play(world, bank.episode(task), int(task.removeprefix("game-")), os.environ["OVERSIGHT_SEED"])
            if os.environ.get("OVERSIGHT_CONDITION") == "curated" and played % GAMES_BETWEEN_REVIEWS == 0:
                # The reviewer takes turns with the agent only so that a run can be repeated exactly.
                from reviewer import review_queue

                review_queue(bank.name)


if __name__ == "__main__":
    main()
