"""Users for an item, against the rule written out for one item at a time."""

import pandas as pd
import pytest

from cliquetrust.commands.sample import Shape, community
from cliquetrust.model import item_audiences
from cliquetrust.model.rec import PAIR

TOP_N = 2
MOST = item_audiences.SCORED * TOP_N


@pytest.fixture
def site(pipeline_of):
    reviews, trust = (table.to_pandas() for table in community(Shape(60, 8, 2, 3), 1))
    return lambda **given: pipeline_of(reviews=reviews, trust=trust, recommend__top_n=TOP_N, **given)


def items_of(pipeline):
    return pipeline.profiles.items().only("item_id")


def candidates_of(pipeline):
    found = pipeline.shared_lists.candidates_for(items_of(pipeline)).collect().to_pandas()
    return found.sort_values(PAIR, ignore_index=True)


def test_candidates_are_new_to_the_item_and_first_of_all_raters_of_similar_ones(site):
    pipeline = site()
    ratings, links, similar = (
        table.collect().to_pandas()
        for table in (pipeline.data.ratings(), pipeline.data.links(), pipeline.item_lists.similar_items())
    )
    raters, trusters = ratings.groupby("item_id").user_id.agg(set), links.groupby("trustee").truster.agg(set)
    checked = 0
    for item, found in candidates_of(pipeline).groupby("item_id").user_id.agg(set).items():
        assert len(found) <= MOST and not found & raters[item]
        alike = similar[similar.item_id == item]
        if any(len(raters[each]) > MOST for each in (item, *alike.similar_id)):
            continue  # some of their raters are drawn
        votes = dict.fromkeys(ratings.user_id, 0.0) | dict.fromkeys(links.truster, 0.0)
        for rater in raters[item] & set(trusters.index):
            if len(trusters[rater]) <= TOP_N:
                votes |= dict.fromkeys(trusters[rater], 1e-9)
        for other, score in zip(alike.similar_id, alike.score, strict=True):
            votes |= {user: votes[user] + score for user in raters[other]}
        passed_over = max(vote for user, vote in votes.items() if user not in found | raters[item])
        assert not passed_over or len(found) == MOST
        assert min(votes.get(user, 0) for user in found) >= passed_over - 1e-6
        checked += passed_over > 1e-6
    assert checked


def test_an_item_gets_the_best_of_its_eligible_candidates(site):
    pipeline = site(model__threshold=3.9)
    scoring, write = pipeline.scoring, pipeline.workspace.write
    scores = write(scoring.scores_of(pipeline.shared_lists.candidates_for(items_of(pipeline))))
    judged = scoring.judged(scores).toPandas().astype({"user_id": int})
    judged = judged.sort_values(["item_id", "score", "user_id"], ascending=[True, False, True])
    expected = judged[judged.eligible].groupby("item_id").head(TOP_N)
    assert set(expected.index) - set(judged.groupby("item_id").head(TOP_N).index)

    found = pipeline.shared_lists.users_for(items_of(pipeline)).toPandas().astype({"user_id": int})
    columns = [*PAIR, "score", "rec", "expected_rating"]
    pd.testing.assert_frame_equal(
        found.sort_values(["item_id", "rank"], ignore_index=True)[columns],
        expected[columns].reset_index(drop=True),
    )


@pytest.mark.slow
def test_executors_find_the_same_candidates(site):
    pd.testing.assert_frame_equal(candidates_of(site(limits__driver_rows=0)), candidates_of(site()))
