"""Standing, voices and markets: what fakes cannot gain, and what honest users do not lose."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cliquetrust.commands.sample import Shape, community
from cliquetrust.model import standing
from cliquetrust.model.keys import draws, keys_of
from tests.support import frame

LINK = ["truster", "trustee"]


def sample(users, seed):
    return [table.to_pandas() for table in community(Shape(users, items_per_user=2), seed)]


def users_of(pipeline):
    return pipeline.profiles.standing().collect().to_pandas().set_index("user_id")


def with_ring(reviews, trust, fakes, item=10**6):
    faked = pd.DataFrame({"user_id": fakes, "item_id": item, "rating": 5})
    ring = pd.DataFrame([(one, other) for one in fakes for other in fakes if one != other], columns=LINK)
    return {"reviews": pd.concat([reviews[faked.columns], faked]), "trust": pd.concat([trust, ring])}


def test_ids_that_were_picked_to_start_walks_or_to_be_sampled_gain_nothing(pipeline_of):
    reviews, trust = sample(400, 1)
    honest = pipeline_of(reviews=reviews, trust=trust)
    salt = standing.salt_of(standing.bucket_digests(standing.keyed(honest.data.roles().collect())), 0)
    ids = np.arange(10**4, 10**5)
    keys = keys_of(pa.chunked_array([ids]))
    starters, sampled = ids[np.argsort(-draws(keys, salt))[:20]], ids[np.argsort(draws(keys, 0))[:20]]
    users = users_of(pipeline_of(**with_ring(reviews, trust, [*starters, *sampled])))
    assert users.standing[[*starters, *sampled]].max() < 0.01
    assert 0.25 < users.draw[sampled].mean() < 0.75


def test_friendships_that_are_listed_once_give_standing_both_ways(pipeline_of):
    pairs = np.unique(np.sort(np.random.default_rng(0).integers(0, 100, (400, 2))), axis=0)
    reviews = pd.DataFrame({"user": range(100), "item": 1, "rating": [1, 5] * 50})
    users = users_of(pipeline_of(reviews=reviews, trust=pd.DataFrame(pairs, columns=LINK)))
    assert (users.standing < 0.1).sum() <= 3


def test_walks_cover_a_large_graph_with_few_links(pipeline_of):
    size, random = 100_000, np.random.default_rng(0)
    links = pd.DataFrame(
        {"truster": np.repeat(np.arange(size), 4), "trustee": random.integers(0, size, 4 * size)}
    )
    mass = users_of(pipeline_of(reviews=pd.DataFrame({"user": [1], "item": [1]}), trust=links)).mass
    assert (mass > 0.15 * mass.mean()).mean() > 0.9


def test_where_most_have_no_links_they_keep_their_voice_and_a_crowd_does_not(pipeline_of):
    reviews, trust = sample(1500, 2)
    trust = trust[(trust.truster % 3 == 0) & (trust.trustee % 3 == 0)]
    fakes = range(5000, 5040)
    users = users_of(pipeline_of(**with_ring(reviews, trust, fakes)))
    honest = users.drop(fakes)
    assert (honest.voice.mean() > 0.9, honest.market.mean() < 0.02) == (True, True)
    assert (users.voice[fakes] * (users.market[fakes] == 0)).sum() < 1
    assert users.standing[fakes].max() < 0.01


def test_a_separate_market_keeps_its_own_lists_and_reaches_nobody_elses(jobs):
    reviews, trust = sample(500, 3)
    rows = [
        (5000 + user, 9000 + user % 2 * 20 + (user // 2 + step) % 20, 5)
        for user in range(80)
        for step in range(10)
    ]
    market = pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])
    friends = pd.DataFrame(
        [(5000 + user, 5000 + (user + 2) % 80) for user in range(80)] + [(6000, 5000)], columns=LINK
    )
    run = jobs.score(reviews=pd.concat([reviews[market.columns], market]), trust=pd.concat([trust, friends]))
    lists = frame(run, "recommendations")
    theirs = lists[(lists.user_id >= 5000) & (lists["rank"] <= 5)]
    assert len(theirs) == 81 * 5
    assert ((theirs.item_id - 9000) // 20 == theirs.user_id % 2).mean() > 0.95
    assert lists[lists.user_id < 5000].item_id.max() < 9000


def test_a_fake_gains_no_guarded_trust_by_linking_to_someone(jobs):
    reviews = pd.DataFrame([(1, 7, 5), (2, 7, 4), (3, 8, 3), (9, 7, 1)], columns=["user", "item", "rating"])
    friends = [(1, 2), (2, 1), (2, 3), (3, 2), (1, 3), (3, 1)]
    run = jobs.score(
        reviews=reviews, trust=pd.DataFrame([*friends, (9, 3)], columns=LINK), cliques__links="either"
    )
    (place,) = frame(run, "recommendations").query("user_id == 3").itertuples()
    assert (place.rec < 3.7, place.guarded_rec > 4.49) == (True, True)
