"""The item table, list rules, and the tables beside `recommendations`, on one site with planted answers."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from cliquetrust.model.ranker import constants
from cliquetrust.report.explanation import explain
from tests.support import Jobs, assert_same_tables, frame

SCENES, MEMBERS, SHELF = 6, 12, 30
SOLD_OUT, PANNED, DISMISSED, PUSHED = 100, 101, 102, 999
FAKES = range(900, 920)
EXTRA = ["people", "group_recommendations"]


def site():
    """User 100·s + u is of scene s, and likes some of the items 100·s + i, the lower ones more often.

    A scene is two cliques, of even and of odd users, and each user has one friend in the next scene.
    Users 100 and 102 are not linked yet, and nor are 104 and 106, since the first distrusts the second.
    """
    random, reviews, links = np.random.default_rng(0), [], []
    for first in range(100, 100 * SCENES + 1, 100):
        users = range(first, first + MEMBERS)
        reviews += [
            (user, first + item, 1 if first + item == PANNED else 5)
            for user in users
            for item in range(SHELF)
            if random.random() < 0.6 - item / 70 and not (user in (100, 102) and item < 4)
        ]
        links += [pair for side in (users[::2], users[1::2]) for pair in permutations(side, 2)]
        links += [pair for user in users for pair in permutations([user, user % (100 * SCENES) + 100])]
        links += list(permutations([first + 10, first + 11]))
    links = [(*pair, 1) for pair in links if set(pair) not in ({100, 102}, {104, 106})] + [(104, 106, -1)]
    links += [(one, other, 1) for one in FAKES for other in (*FAKES, 100, 108) if one != other]
    reviews += [(fake, item, 5) for fake in FAKES for item in (PUSHED, 200, 201, 202, 203, 204, 205)]
    items = [
        (item, f"<b>{item}</b>", f"scene {item // 100}", "yes")
        for item in sorted({row[1] for row in reviews})
    ]
    items += [(SOLD_OUT, None, None, "no"), (103, None, "scene 2", None)]
    return {
        "reviews": pd.DataFrame(reviews, columns=["user", "item", "rating"]).assign(
            helpful=random.integers(1, 6, len(reviews)), timestamp=random.integers(0, 100, len(reviews))
        ),
        "trust": pd.DataFrame(links, columns=["truster", "trustee", "weight"]),
        "items": pd.DataFrame(items, columns=["id", "title", "category", "in_stock"]),
        "blocked": pd.DataFrame({"item_id": [DISMISSED], "user_id": [100]}),
        "groups": pd.DataFrame({"group_id": "pair", "user_id": [300, 400]}),
    }


@pytest.fixture(scope="module")
def run(session, tmp_path_factory):
    return Jobs(session, tmp_path_factory.mktemp("site")).score(**site(), output__extra=EXTRA)


def show(cli, run, *arguments, **options):
    return cli("show", "--output", run.folder.parent.parent, *arguments, **options)


def test_an_unavailable_panned_or_pushed_item_is_in_no_list(run):
    honest = frame(run, "recommendations").query("user_id < 900")
    groups = frame(run, "group_recommendations").merge(
        frame(run, "cliques").astype({"clique_id": str}), left_on="group_id", right_on="clique_id"
    )
    listed = [honest.item_id, frame(run, "similar_items").similar_id, frame(run, "fallback").item_id]
    for items in [*listed, groups[groups.administrator < 900].item_id]:
        assert len(items) > 50
        assert not {SOLD_OUT, PANNED, PUSHED} & set(items)
    assert explain(run, "100", str(SOLD_OUT))["status"] == "unavailable"


def test_an_item_that_is_blocked_for_one_user_is_hidden_from_them_alone(run):
    lists = frame(run, "recommendations").groupby("user_id").item_id.apply(list)
    assert (DISMISSED in lists[100], len(lists[100]), DISMISSED in lists[102]) == (False, 10, True)
    assert explain(run, "100", str(DISMISSED))["status"] == "blocked"


def test_similar_items_are_of_the_same_scene_in_order_of_score(run, cli):
    similar = frame(run, "similar_items")
    assert (similar.item_id // 100 == similar.similar_id // 100).all()
    assert (similar.item_id != similar.similar_id).all()
    assert (similar.groupby("item_id").score.diff().dropna() <= 0).all()
    shown = show(cli, run, "--item", 300, "--json")
    assert [row["rank"] for row in shown] == list(range(1, 11))
    assert shown[0]["similar_name"] == f"<b>{shown[0]['similar_id']}</b>"
    assert "has reviewed an item '77'" in show(cli, run, "--item", 77, exits=2)


def test_the_fallback_has_each_categorys_favourites_and_is_shown_to_a_stranger(run, cli):
    fallback = frame(run, "fallback")
    lists = fallback.groupby("category_id").item_id.apply(list)
    assert list(lists.index) == [f"scene {scene}" for scene in range(1, SCENES + 1)]
    assert all(
        item // 100 == int(name[-1]) or (name, item) == ("scene 2", 103)
        for name in lists.index
        for item in lists[name]
    )
    overall = fallback[fallback.category_id.isna()]
    lately = site()["reviews"].query("user < 900 and timestamp >= 70").item.value_counts()
    assert (len(overall), lately[overall.item_id].mean() > 1.4 * lately.mean()) == (10, True)
    assert [row["item_id"] for row in show(cli, run, "--user", "zed", "--json")] == list(overall.item_id)
    assert "no user 'zed'" in show(cli, run, "--user", "zed")


def test_people_complete_cliques_and_are_never_linked_distrusted_or_fake(run, cli):
    people, stated = frame(run, "people"), site()["trust"]
    first = people.query("user_id == 100").iloc[0]
    assert (first.trustee, "clique" in first.reason_codes) == (102, True)
    assert people.merge(stated, left_on=["user_id", "trustee"], right_on=["truster", "trustee"]).empty
    assert (people.user_id != people.trustee).all()
    assert people.query("user_id < 900").trustee.max() < 900
    assert "may want to trust" in show(cli, run, "--user", 100)


def test_a_groups_items_are_new_to_and_eligible_for_all_its_members(run, cli):
    cliques = frame(run, "cliques")
    largest = (
        cliques.explode("members")
        .sort_values(["size", "clique_id"], ascending=[False, True])
        .groupby("members")
        .first()
    )
    members = {
        str(row.clique_id): list(row.members)
        for row in cliques.itertuples()
        if row.clique_id in set(largest.clique_id)
    }
    members["pair"] = [300, 400]
    lists, seen = frame(run, "group_recommendations"), site()["reviews"].groupby("user").item.apply(set)
    assert set(lists.group_id) == set(members)
    for group, items in lists.groupby("group_id").item_id:
        assert not any(seen[user] & set(items) for user in members[group])
    shown = show(cli, run, "--group", "pair", "--json")
    assert {row["item_id"] // 100 for row in shown[:5]} <= {3, 4}
    whys = [explain(run, user, str(shown[0]["item_id"])) for user in ("300", "400")]
    assert shown[0]["lowest_rec"] == pytest.approx(min(why["rec"] for why in whys))
    assert "no list for a group 'x'" in show(cli, run, "--group", "x", exits=2)


@pytest.mark.parametrize("order", ["blend", "rec"])
def test_no_category_floods_a_list_and_lists_stay_full(jobs, order):
    run = jobs.score(**site(), recommend__max_per_category=2, recommend__order=order)
    labels = site()["items"].dropna(subset="category").rename(columns={"id": "item_id"})
    lists, overall = (
        frame(run, "recommendations").query("user_id < 900"),
        frame(run, "fallback").query("category_id.isna()"),
    )
    assert lists.merge(labels).groupby(["user_id", "category"]).size().max() == 2
    assert lists.groupby("user_id")["rank"].apply(list).tolist() == [list(range(1, 11))] * SCENES * MEMBERS
    assert (len(overall), overall.merge(labels).groupby("category").size().max()) == (10, 2)
    if order == "blend":
        assert "category_full" in {
            explain(run, "102", str(item))["status"] for item in (102, 103, 110, 111, 112)
        }


@pytest.mark.slow
def test_every_table_is_the_same_when_distributed_over_more_than_64_blocks(jobs, monkeypatch):
    monkeypatch.setattr(constants, "CATALOGUE_ITEMS", 100)  # so that there is a tail
    run = jobs.score(**site(), output__extra=EXTRA)
    distributed = jobs.score(**site(), output__extra=EXTRA, limits__driver_rows=0, limits__block_users=1)
    assert_same_tables(run, distributed, [name for name in run.manifest["tables"] if "/" not in name])


def test_the_tail_of_the_catalogue_is_listed_by_its_signals_and_under_every_rule(jobs, run, monkeypatch):
    monkeypatch.setattr(constants, "CATALOGUE_ITEMS", 4)
    tailed, reviews = jobs.score(**site()), site()["reviews"].set_axis(range(5), axis=1)
    lists, similar = frame(tailed, "recommendations").query("user_id < 900"), frame(tailed, "similar_items")
    pairs, seen = (
        set(zip(lists.user_id, lists.item_id, strict=True)),
        set(zip(reviews[0], reviews[1], strict=True)),
    )
    assert len(pairs) == 10 * SCENES * MEMBERS
    assert not pairs & {*seen, (100, DISMISSED)}
    assert not {*lists.item_id, *similar.similar_id} & {SOLD_OUT, PANNED, PUSHED}
    assert set(lists.dropna()[["user_id", "because_of"]].itertuples(index=False)) <= seen
    assert (lists.user_id // 100 == lists.item_id // 100).mean() > 0.9
    pd.testing.assert_series_equal(
        *(frame(each, "similar_items").groupby("item_id").size() for each in (tailed, run))
    )


def test_with_no_links_people_are_of_like_taste_and_no_group_has_a_list(jobs):
    run = jobs.score(reviews=site()["reviews"].query("user < 900"), output__extra=EXTRA)
    people = frame(run, "people")
    assert (people.user_id.nunique(), run.manifest["tables"]["group_recommendations"]) == (72, 0)
    assert (people.user_id // 100 == people.trustee // 100).all()
