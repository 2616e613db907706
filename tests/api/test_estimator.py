import pytest
from chispa import assert_approx_df_equality, assert_df_equality
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

from cliquetrust import CliqueTrust, InputError, maximal_cliques, open_run
from tests.support import ROOT


@pytest.fixture(scope="module")
def tables(spark):
    reviews, links = (
        spark.read.csv(str(ROOT / f"conf/example/{name}.csv"), header=True) for name in ("reviews", "trust")
    )
    return reviews.withColumn("rating", reviews.rating.cast("double")), links


@pytest.fixture(scope="module")
def model(tables):
    return CliqueTrust(trust=tables[1], threshold=4).fit(tables[0])


def test_the_tables_are_those_of_the_command_line(model, example_output, spark):
    for table in ("reputation", "cliques", "trust", "recommendations"):
        assert_df_equality(
            getattr(model, table)(), open_run(str(example_output)).table(table, spark), ignore_row_order=True
        )


def test_lists_have_the_shape_that_als_gives(model, spark):
    everyone = {row.userID: row.recommendations for row in model.recommendForAllUsers(2).collect()}
    flat = model.recommendations().where("user_id = '4' and rank <= 2").orderBy("rank").collect()
    assert [(entry.productID, entry.rating, entry.expected_rating) for entry in everyone["4"]] == [
        (row.item_id, row.score, row.expected_rating) for row in flat
    ]
    subset = {
        row.userID: row.recommendations
        for row in model.recommendForUserSubset(
            spark.createDataFrame([(4,), (4,), (99,)], "userID int"), 2
        ).collect()
    }
    assert (subset.keys(), subset["4"]) == ({"4", "99"}, everyone["4"])


def test_transform_keeps_every_row_and_column(model, spark):
    rows = spark.createDataFrame(
        [(1, 4, "a"), (1, 4, "b"), (1, 99, "c"), (None, 7, "d")], "userID long, productID long, note string"
    )
    predicted = model.transform(rows)
    assert predicted.columns == ["userID", "productID", "note", "prediction", "rec"]
    assert predicted.where("prediction is null").count() == 0
    expected = spark.createDataFrame(
        [("a", 4.5), ("b", 4.5), ("c", None), ("d", 1.0)], "note string, rec double"
    )
    assert_approx_df_equality(predicted.select("note", "rec").orderBy("note"), expected, 1e-9)


def test_transform_evaluates_its_input_once(model, spark):
    drawn = "int(double(reflect('java.lang.Math', 'random')) * 1e6)"  # unlike rand(), new each time
    predicted = model.transform(
        spark.range(20).selectExpr(f"{drawn} as userID", "4 as productID", "null as none")
    )
    assert predicted.where("prediction is null").count() == 0
    assert sorted(predicted.collect()) == sorted(predicted.collect())


def test_a_model_follows_its_parameters_now_and_after_loading(model, spark, tmp_path):
    pair = spark.createDataFrame([(1, 4)], "userID long, productID long")
    changes = {model.alpha: 1.0, model.delta: 0.0}
    assert model.transform(pair, changes).first().rec == 4  # the one contact's rating
    (tmp_path / "model").mkdir()
    model.copy(changes).write().overwrite().save(str(tmp_path / "model"))
    assert type(model).load(str(tmp_path / "model")).transform(pair).first().rec == 4
    with pytest.raises(InputError, match=r"other trust settings\. Fit it again"):
        model.transform(pair, {model.settings: {"trust.max": 10}})


def test_a_loaded_model_fits_nothing_again_unless_other_code_saved_it(model, tmp_path):
    path = str(tmp_path / "model")
    model.save(path)
    type(model).load(path).write().overwrite().save(path)

    def loaded_and_whether_it_learned():
        loaded = type(model).load(path)
        assert_df_equality(loaded.recommendations(), model.recommendations(), ignore_row_order=True)
        return "training_model" in loaded._pipeline.context.memo.seconds

    assert not loaded_and_whether_it_learned()
    (metadata,) = (tmp_path / "model/metadata").glob("part-*")
    metadata.write_text(metadata.read_text().replace('"code":"', '"code":"0'))
    metadata.with_name(f".{metadata.name}.crc").unlink()
    assert loaded_and_whether_it_learned()


def test_a_pipeline_saves_and_loads(tables, tmp_path):
    reviews = tables[0].toDF("who", "what", "kind", "grade", "thanks")
    pipeline = Pipeline(
        stages=[
            CliqueTrust(
                trust=tables[1],
                userCol="who",
                itemCol="what",
                ratingCol="grade",
                helpfulnessCol="thanks",
                alpha=0.2,
            )
        ]
    )
    pipeline.save(str(tmp_path / "pipeline"))
    fitted = Pipeline.load(str(tmp_path / "pipeline")).fit(reviews)
    fitted.save(str(tmp_path / "model"))
    expected = fitted.transform(reviews).collect()
    fitted.stages[0].release()
    assert sorted(PipelineModel.load(str(tmp_path / "model")).transform(reviews).collect()) == sorted(
        expected
    )


@pytest.mark.slow
def test_cross_validation_tries_each_alpha(tables):
    estimator = CliqueTrust(trust=tables[1])
    grid = ParamGridBuilder().addGrid(estimator.alpha, [0.0, 1.0]).build()
    validated = CrossValidator(
        estimator=estimator,
        estimatorParamMaps=grid,
        evaluator=RegressionEvaluator(labelCol="rating"),
        numFolds=2,
        seed=1,
    )
    errors = validated.fit(tables[0]).avgMetrics
    assert 0 < min(errors) < max(errors) < 3


def test_the_session_is_left_as_it_was(tables, spark, tmp_path):
    def state():
        return (
            sorted(spark.sql("set").collect()),
            spark.sparkContext._jsc.getPersistentRDDs().size(),
            spark.catalog.listTables(),
        )

    before = state()
    model = CliqueTrust(trust=tables[1], scratchDir=str(tmp_path)).fit(tables[0])
    assert model.recommendForAllUsers(1).count() == 11
    assert next(tmp_path.iterdir()).stat().st_mode & 0o007 == 0
    model.release()
    assert (state(), list(tmp_path.iterdir())) == (before, [])


def test_bad_parameters_are_refused_at_once(tables):
    with pytest.raises(InputError, match=r"model\.alpha.*ALS"):
        CliqueTrust(trust=tables[1], alpha=40)
    with pytest.raises(InputError, match="No such parameter: depth"):
        CliqueTrust(trust=tables[1], depth=10)


def test_maximal_cliques_stands_alone(spark):
    edges = spark.createDataFrame([(1, 2), (2, 3), (3, 1), (3, 4), (4, 4)], "a int, b int")
    expected = spark.createDataFrame([([1, 2, 3],), ([3, 4],)], "members array<int>")
    assert_df_equality(maximal_cliques(edges).select("members"), expected, ignore_row_order=True)
