# A GitHub Actions job that fails a pull request if the new model is worse than production anywhere.
# Copy it to .github/workflows/, and set the repository variable EVALUABLE_GIT_URL to where you
# clone evaluable from. It expects your own script to write new/, old/ and labels.parquet.
name: Release gate
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install
        env:
          SOURCE: ${{ vars.EVALUABLE_GIT_URL }}
        run: |
          rustup update stable
          pip install "evaluable[files] @ git+$SOURCE"
      - name: Predict with both models
        run: ./predict.sh
      - name: Compare
        run: |
          evaluable compare new/ --baseline old/ --labels labels.parquet --on id \
            --truth y --prob p --slice region --slice device --slice region,device \
            --fail-regression roc_auc=0.01 --markdown --report comparison.html \
            >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: comparison
          path: comparison.html
