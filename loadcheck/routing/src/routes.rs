//! The routing state of one network under one outage.

use std::sync::Arc;

use flowgauge_model::{DirectedLink, Dscp, IgpProtocol, LinkId, Network, Outage, RouterId, VrfId};

use crate::changes::{Changes, Footprint};
use crate::config::Config;
use crate::destinations::{DestinationId, Destinations};
use crate::igp::Igp;
use crate::table::{State, Table};

/// The IGP and the sessions that are up. Everything per prefix is left to a [`Table`].
#[derive(Debug, Clone)]
pub struct Routes<'n> {
    pub(crate) network: &'n Network,
    pub(crate) config: Arc<Config>,
    pub(crate) igp: Arc<Igp>,
    pub(crate) outage: Outage,
    /// Whether each of `Config::sessions`' peerings is established.
    pub(crate) established: Arc<[bool]>,
}

impl<'n> Routes<'n> {
    /// With nothing failed.
    pub fn new(network: &'n Network) -> Self {
        let outage = network.outage(&[]);
        Self::assemble(network, Arc::new(Config::new(network)), Igp::new(network, &outage), outage)
    }

    /// Like [`Routes::new`], but takes the result of [`Igp::distances`] for the same network on trust.
    pub fn restore(network: &'n Network, distances: &[u32]) -> Self {
        let outage = network.outage(&[]);
        Self::assemble(
            network,
            Arc::new(Config::new(network)),
            Igp::restore(network, &outage, distances),
            outage,
        )
    }

    fn assemble(network: &'n Network, config: Arc<Config>, igp: Igp, outage: Outage) -> Self {
        let established = config.sessions.established(&igp, &outage);
        Self { network, config, igp: Arc::new(igp), outage, established }
    }

    /// The same network with `outage` in place of the present one.
    pub fn under(&self, outage: &Outage) -> (Self, Changes) {
        let (igp, trees) = self.igp.under(self.network, outage);
        let next = Self::assemble(self.network, Arc::clone(&self.config), igp, outage.clone());
        let changes = Changes::of_state(self, &next, trees);
        (next, changes)
    }

    /// An edited network. Edits to single prefixes show in [`Destinations::signature`], not in the changes.
    pub fn after<'m>(&self, network: &'m Network, outage: &Outage) -> (Routes<'m>, Changes) {
        let config = Arc::new(Config::new(network));
        if network.routers.len() != self.network.routers.len() {
            let next = Routes::assemble(network, config, Igp::new(network, outage), outage.clone());
            let changes = Changes::of_everything(self, &next);
            return (next, changes);
        }
        let (igp, trees) = self.igp.after(network, outage);
        let next = Routes::assemble(network, config, igp, outage.clone());
        let changes = Changes::of_state(self, &next, trees).with_edits(self, &next);
        (next, changes)
    }

    pub fn network(&self) -> &'n Network {
        self.network
    }

    pub fn outage(&self) -> &Outage {
        &self.outage
    }

    pub fn igp(&self) -> &Igp {
        &self.igp
    }

    /// The state of traffic that enters at `router`, over a link or from outside the model.
    pub fn enter(&self, router: RouterId, arrived_over: Option<DirectedLink>, dscp: Dscp) -> State {
        let vrf =
            arrived_over.map_or(VrfId::GLOBAL, |direction| self.network[direction.reversed()].vrf);
        State {
            router,
            vrf,
            dscp,
            filter: self.config.filters.on_arrival(router, arrived_over),
            in_transit: false,
        }
    }

    /// Routes one destination. `destinations` must be those of this network.
    pub fn table<'a>(&'a self, destinations: &'a Destinations, id: DestinationId) -> Table<'a> {
        Table::new(self, destinations, id)
    }

    pub(crate) fn igp_distance(&self, router: RouterId) -> u8 {
        let network = self.network;
        network[router].distances.igp.unwrap_or(if network.settings.igp == IgpProtocol::Ospf {
            110
        } else {
            115
        })
    }

    pub(crate) fn is_up(&self, link: LinkId, footprint: &mut Footprint) -> bool {
        footprint.use_link(link);
        !self.outage.link_is_down(link)
    }

    /// The direction in which `router` can send on `link` now.
    pub(crate) fn way_out(
        &self,
        router: RouterId,
        link: LinkId,
        footprint: &mut Footprint,
    ) -> Option<DirectedLink> {
        self.network.leaving(router, link).filter(|_| self.is_up(link, footprint))
    }

    pub(crate) fn reaches(
        &self,
        router: RouterId,
        target: RouterId,
        footprint: &mut Footprint,
    ) -> bool {
        footprint.reach(target);
        self.igp.distance(router, target).is_some()
    }
}
