# For each version tag: builds dist/, adds it to the branch that GitHub Pages serves, and attaches it to the release.
name: site

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: site

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: tools/site
      - name: Pack the site
        run: |
          mkdir assets
          cp LICENSE-* dist
          (cd dist && zip -qr "../assets/chirpless-site-$GITHUB_REF_NAME.zip" .)
          cp target/npm/*.tgz assets
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: assets

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: site
          path: assets
      - name: Add this version to the branch gh-pages
        run: |
          unzip -q assets/*.zip -d dist
          if git fetch --depth=1 origin gh-pages:gh-pages; then
            git worktree add host gh-pages
          else
            git worktree add --orphan -b gh-pages host
          fi
          tools/add-version dist "$GITHUB_REF_NAME" host
          cd host
          touch .nojekyll
          git add --all
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --allow-empty --message "Add $GITHUB_REF_NAME"
          git push origin gh-pages
      - name: Attach it to the release
        run: |
          # The release of the binaries may have made it already.
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" assets/* --clobber
      - name: Publish the branch
        run: |
          # A workflow's own push starts no build of the pages.
          gh api --method POST "repos/$GITHUB_REPOSITORY/pages/builds" ||
            { echo "::error::In Settings, Pages, choose the branch gh-pages as the source."; exit 1; }
