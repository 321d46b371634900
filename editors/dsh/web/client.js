// The browser module. An exception here would replace dsh's page with an error, so each feature is
// a separate script that is loaded after the page has started, and whose failure is only logged.

window.__ModuleLoader__.load({
  id: "dsh-stet-web",
  factory: (require) => ({
    apply(ctx) {
      async function loadFeature(name) {
        const [shared, createFeature] = await Promise.all([
          require.async("./client.shared.js"),
          require.async(`./client.${name}.js`),
        ]);
        const { inject, apply } = createFeature(shared);
        await ctx.inject(inject, apply);
      }

      for (const name of ["edit", "summary", "settings"]) {
        loadFeature(name).catch((error) => console.error(`stet: ${name} did not load:`, error));
      }
      ctx.effect(() => {
        const link = document.createElement("link");
        document.head.append(Object.assign(link, { rel: "stylesheet", href: "api/stet.css" }));
        return () => link.remove();
      });
    },
  }),
});
