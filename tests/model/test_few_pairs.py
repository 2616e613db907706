"""A few pairs of a large site are scored from copies of only the rows that bear on them."""

import pyarrow as pa
from chispa import assert_approx_df_equality

from cliquetrust.commands.sample import Shape, community
from cliquetrust.model import rec


def test_rec_from_narrowed_evidence_is_rec_from_all_of_it(pipeline_of):
    reviews, trust = (table.to_pandas() for table in community(Shape(400), 1))
    pipeline = pipeline_of(reviews=reviews, trust=trust)
    whole, ratings = pipeline.scoring.sources(), pipeline.data.ratings().collect(*rec.PAIR).to_pandas()
    popular = ratings.item_id.value_counts().index[:10]
    users = ratings.user_id[ratings.item_id == popular[0]][:3]
    rows = [{"user_id": user, "item_id": item} for user in (*users, None) for item in (*popular, None)]
    asked = pa.Table.from_pylist(rows, pipeline.data.ratings().only(*rec.PAIR).schema)
    pairs = pipeline.workspace.write(rec.distinct_pairs(asked))
    expected = rec.score_pairs(pairs.frame, pipeline.scoring.evidence(whole))

    pipeline.workspace.one_task = False
    narrowed = whole.about(pairs, pipeline.context.placement)
    for name in ("trust", "users", "reviewed", "items"):
        assert getattr(narrowed, name).rows < getattr(whole, name).rows
    assert expected.where("seen").count() and expected.where("contacts_rating is not null").count()
    assert_approx_df_equality(
        pipeline.scoring.rec_of(pairs).orderBy(rec.PAIR),
        expected.orderBy(rec.PAIR),
        1e-9,
        ignore_nullable=True,
    )
