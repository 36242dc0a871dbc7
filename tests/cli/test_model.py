import pytest

PIPELINE = ("model", "pipeline")


def test_the_models_are_their_formulas(tegula):
    constants = ("--efficiency", "0.5", "--kappa", "2", "--lambda", "0.25")
    [depth] = tegula.report(*PIPELINE, "--sheet", "a100", "--stages", "6", *constants)["depths"]
    # 96 KB of stages leave room for one block of 4 warps, out of 64.
    assert (depth["shared_bytes"], depth["blocks"], depth["occupancy"]) == (96 * 1024, 1, 1 / 16)
    assert depth["simple"] == pytest.approx(312e12 * 0.5 * 6 / 8)
    assert depth["extended"] == pytest.approx(depth["simple"] * 1.25 / 16 / (1 / 16 + 0.25))
    assert 0.9 * depth["extended"] < depth["whole"] < depth["extended"]


def test_on_an_rtx_4060_two_blocks_become_one_only_for_the_smaller_tile(tegula):
    def blocks(tile):
        depths = tegula.report(*PIPELINE, "--sheet", "rtx4060", "--tile", tile)["depths"]
        return {depth["stages"]: depth["blocks"] for depth in depths}

    assert blocks("128x128x32") == {2: 2, 3: 2, 4: 1, 5: 1, 6: 1}
    assert blocks("256x128x32") == {2: 1, 3: 1, 4: 1}


def test_occupancy_is_not_bent_to_fit_the_published_figures(tegula):
    study = tegula.report(*PIPELINE)["rtx4060"]
    assert study["kappa"] == pytest.approx(2.69, abs=0.005)
    four = study["depths"][-1]
    assert four["measured"] == 31.1e12
    assert four["simple"] == four["extended"] == pytest.approx(36.2e12, rel=1e-3)
    assert "Predictions, not measurements" in tegula.run(*PIPELINE).stdout


def test_a_device_gives_its_sheet(tegula):
    report = tegula.report(*PIPELINE, "--device", "sim:sm90", "--warp-group", "--dtype", "e4m3")
    assert report["peak"] == pytest.approx(1979e12 * report["processors"] / 132, rel=1e-3)
    assert all(depth["simple"] <= report["peak"] for depth in report["depths"])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--sheet", "v100"], "the sheets are h100, h200"),
        (["--sheet", "h100", "--device", "cpu"], "excludes"),
        (["--device", "cpu"], "there is no sheet for cpu"),
        (["--tile", "128x128"], "is no shape"),
        (["--tile", "128x128x4096"], "no side may pass"),
        (["--tile", "512x256x32"], "for lack of registers"),
        (["--stages", "40"], "for lack of shared memory"),
        (["--threads", "32"], "the sums take 512 registers"),
        (["--kappa", "nan"], "--kappa: 'nan' is no number"),
        (["--sheet", "a100", "--warp-group"], "has no wgmma"),
        (["--sheet", "a100", "--dtype", "e4m3"], "no matrix instruction for fp8"),
    ],
)
def test_bad_input_is_refused(tegula, args, cause):
    assert cause in tegula.error(*PIPELINE, *args)


def test_a_model_must_be_named(tegula):
    assert "name a model: pipeline" in tegula.error("model")


def test_the_grid_is_drawn_by_chiplet_and_wave(tegula):
    order = ("--shape", "8192x8192x64", "--window", "4", "--chunk", "32")
    drawing = tegula.run("model", "grid", *order).stdout.splitlines()[-32:]
    assert drawing[0] == drawing[3] == "".join(8 * chiplet for chiplet in "0123")
    assert drawing[4] == "".join(8 * chiplet for chiplet in "4567")
    assert drawing[8] == "".join(8 * chiplet for chiplet in "abcd")
    assert drawing[16] == 32 * "."


def test_the_chosen_order_can_be_asked_for_again(tegula):
    product = ("model", "grid", "--sheet", "mi300x", "--shape", "14592x14592x14592", "--tile", "192x256x64")
    chosen = tegula.report(*product)
    assert chosen["grid"] == [76, 57]
    assert chosen["hits"]["cost"] < chosen["row_by_row"]["cost"]
    assert tegula.report(*product, "--window", str(chosen["window"]), "--chunk", str(chosen["chunk"])) == chosen


def test_the_banks_are_drawn_before_and_after(tegula):
    args = ("model", "banks", "--sheet", "h100", "--tile", "16x16")
    _, before, after = tegula.run(*args).stdout.split("\n\n")
    assert [" ".join(line.split()) for line in before.splitlines()[:4]] == [
        "ldmatrix, before: 4 conflicts",
        "bank 0 4 8 12 16 20 24 28",
        "phase 0 0 . 1 . 2 . 3 .",
        "4 . 5 . 6 . 7 .",
    ]
    assert " ".join(after.splitlines()[2].split()) == "phase 0 0 4 1 5 2 6 3 7"
    assert tegula.report(*args)["swizzle"] == [{"to": 4, "from": 7}]


@pytest.mark.parametrize("model", ["grid", "banks"])
def test_a_device_stands_for_its_sheet(tegula, model):
    report = tegula.report("model", model, "--device", "sim:gfx942")
    assert report == tegula.report("model", model, "--sheet", "mi300x")
    assert report != tegula.report("model", model)


def test_a_device_has_the_rates_of_its_own_processors(tegula):
    [chip] = tegula.report("model", "fp64", "--device", "sim:sm90")["chips"]
    [whole] = tegula.report("model", "fp64", "--sheet", "h100")["chips"]
    [device] = tegula.report("devices", "--device", "sim:sm90")["devices"]
    assert chip["name"] == device["name"]
    assert chip["roof_seconds"] == pytest.approx(whole["roof_seconds"] * 132 / device["processors"])


def test_the_probe_prints_what_it_found(tegula):
    args = ["model", "banks", "--probe", "--device", "sim:sm80"]
    text = " ".join(tegula.run(*args).stdout.split())
    assert "ld.shared.b128: 32 banks, as the library assumes phases {0-7} {8-15} {16-23} {24-31}" in text
    found = {one["instruction"]: one for one in tegula.report(*args)["instructions"]}["st.shared.b64"]
    assert (found["phases"], found["predicted"], found["doubt"]) == ([[*range(16)], [*range(16, 32)]], 1, None)


def test_conflicts_that_no_swizzle_removes_are_explained(tegula):
    assert "keeps a lane's 16 bytes together" in tegula.run("model", "banks", "--uses", "read,write").stdout
    assert "remain" not in tegula.run("model", "banks", "--uses", "read,transposed").stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["grid", "--sheet", "h100"], "the sheets are mi355x, mi300x"),
        (["grid", "--window", "4"], "requires --chunk"),
        (["grid", "--window", "0", "--chunk", "1"], "'0' is no number from 1"),
        (["grid", "--window", "8", "--chunk", "129"], "it can be at most 128"),
        (["grid", "--tile", "1x1x1"], "the grid has 67108864 tiles"),
        (["banks", "--sheet", "m3max"], "the banks of m3max are not known"),
        (["banks", "--probe"], "requires --device"),
        (["grid", "--device", "sim:sm90"], "no sheet 'h100' of chiplets"),
        (["fp64", "--device", "cpu"], "there is no sheet for cpu"),
        (["banks", "--probe", "--device", "cpu"], "there is no probe of shared memory for cpu"),
        (["banks", "--probe", "--device", "sim:sm90", "--tile", "16x16"], "excludes"),
        (["banks", "--tile", "16"], "is no shape"),
        (["banks", "--tile", "16x48"], "must be a power of two"),
        (["banks", "--uses", "read,"], "is not read, transposed or write"),
        (["banks", "--sheet", "mi300x", "--uses", "transposed"], "has no transposing read"),
    ],
)
def test_the_other_models_refuse_bad_input(tegula, args, cause):
    assert cause in tegula.error("model", *args)
